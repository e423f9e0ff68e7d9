//! Calls in both directions between our code and llc's, over generated signatures.
//!
//! One module has the callers and another the callees. Both know every argument and result, and
//! print a line for each that arrives wrong.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use fastrand::Rng;
use rayon::prelude::*;
use tempfile::TempDir;

use crate::tools::{Checked, Target, optional, stoac, succeed};

const SIGNATURES: usize = 300;

/// What a target's signatures have besides integers, floats and doubles.
struct Row {
    target: &'static str,
    floats: &'static [Float],
    vectors: bool,
    /// llc has the `va_arg` instruction.
    variadic: bool,
}

const ROWS: &[Row] = &[
    Row { target: "x86_64", floats: &[HALF, BFLOAT, X87, QUAD], vectors: true, variadic: true },
    Row { target: "aarch64", floats: &[HALF, BFLOAT, QUAD], vectors: true, variadic: false },
    Row { target: "i686", floats: &[HALF, BFLOAT, X87, QUAD], vectors: true, variadic: true },
    Row { target: "arm", floats: &[HALF, BFLOAT, QUAD], vectors: true, variadic: true },
];

/// A name, a width, and how to write a finite constant from random bits.
type Float = (&'static str, u32, fn(u64) -> String);

const HALF: Float = ("half", 16, |bits| format!("0xH{:04X}", bits & 0xbfff));
const BFLOAT: Float = ("bfloat", 16, |bits| format!("0xR{:04X}", bits & 0xbfff | 0x2000));
const SINGLE: Float = ("float", 32, |bits| format!("{}.5", bits as i16));
const DOUBLE: Float = ("double", 64, |bits| format!("0x{:016X}", bits & !(1 << 62)));
const X87: Float = ("x86_fp80", 80, |bits| format!("0xK4001{:016X}", bits | 1 << 63));
const QUAD: Float = ("fp128", 128, |bits| format!("0xL{:016X}{:016X}", !bits, bits >> 2));

/// A constant, with its type.
#[derive(Clone)]
struct Sample {
    ty: String,
    text: String,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Scalar { bits: u32 },
    Vector(Vec<Sample>),
    Aggregate(Vec<Sample>),
}

impl Sample {
    fn typed(&self) -> String {
        format!("{} {}", self.ty, self.text)
    }
}

fn joined<T>(items: &[T], each: impl Fn(&T) -> String) -> String {
    items.iter().map(each).collect::<Vec<_>>().join(", ")
}

struct Generator {
    random: Rng,
    row: &'static Row,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn int(&mut self, bits: u32) -> Sample {
        let value = self.random.i128(..) >> 128_u32.saturating_sub(bits);
        Sample { ty: format!("i{bits}"), text: value.to_string(), kind: Kind::Scalar { bits } }
    }

    fn float(&mut self, (name, bits, write): Float) -> Sample {
        Sample { ty: name.into(), text: write(self.random.u64(..)), kind: Kind::Scalar { bits } }
    }

    fn vector(&mut self) -> Sample {
        let (lanes, element) = (self.pick(&[1, 2, 2, 3, 4, 4, 8, 16]), self.random.u32(0..6));
        let lane = |_| match element {
            4 => self.float(SINGLE),
            5 => self.float(DOUBLE),
            _ => self.int(8 << element),
        };
        let lanes: Vec<_> = (0..lanes).map(lane).collect();
        let ty = format!("<{} x {}>", lanes.len(), lanes[0].ty);
        Sample {
            ty,
            text: format!("<{}>", joined(&lanes, Sample::typed)),
            kind: Kind::Vector(lanes),
        }
    }

    fn sample(&mut self, depth: u32) -> Sample {
        match self.random.u32(0..if depth == 0 { 10 } else { 13 }) {
            3 => {
                let bits = self.pick(&[1, 7, 24, 33, 48, 65, 96, 128, 128, 129, 256]);
                self.int(bits)
            }
            4 | 5 => self.float(SINGLE),
            6 => self.float(DOUBLE),
            7 if !self.row.floats.is_empty() => {
                let kind = self.pick(self.row.floats);
                self.float(kind)
            }
            8 if self.row.vectors => self.vector(),
            10 | 11 => {
                let count = self.pick(&[0, 1, 2, 2, 3, 4, 6]);
                let fields: Vec<_> = (0..count).map(|_| self.sample(depth - 1)).collect();
                let ty = format!("{{ {} }}", joined(&fields, |field| field.ty.clone()));
                let text = format!("{{ {} }}", joined(&fields, Sample::typed));
                Sample { ty, text, kind: Kind::Aggregate(fields) }
            }
            12 => {
                let (count, kind) = (self.pick(&[1, 2, 3, 4, 5, 20]), self.random.u32(0..4));
                let element = |_| match kind {
                    0 => self.float(SINGLE),
                    1 => self.float(DOUBLE),
                    _ => self.int(8 << kind),
                };
                let elements: Vec<_> = (0..count).map(element).collect();
                let ty = format!("[{count} x {}]", elements[0].ty);
                let text = format!("[{}]", joined(&elements, Sample::typed));
                Sample { ty, text, kind: Kind::Aggregate(elements) }
            }
            _ => {
                let bits = self.pick(&[8, 16, 32, 64]);
                self.int(bits)
            }
        }
    }

    fn extension(&mut self, sample: &Sample) -> &'static str {
        let is_narrow = ["i1", "i8", "i16"].contains(&&*sample.ty);
        if is_narrow { self.pick(&["", "signext", "zeroext"]) } else { "" }
    }
}

/// The instructions of one function.
#[derive(Default)]
struct Body {
    text: String,
    values: usize,
}

impl Body {
    fn run(&mut self, instruction: String) {
        writeln!(self.text, "  {instruction}").unwrap();
    }

    fn value(&mut self, instruction: String) -> String {
        self.values += 1;
        self.run(format!("%v{} = {instruction}", self.values));
        format!("%v{}", self.values)
    }

    /// Reports `place` unless `value` is the sample. Optimised code trusts an extension here.
    fn check(&mut self, value: &str, sample: &Sample, extension: &str, place: usize) {
        let ty = &sample.ty;
        match &sample.kind {
            Kind::Scalar { bits } => {
                let [found, wanted] = [value, &sample.text].map(|it| {
                    self.value(match extension {
                        "" => format!("bitcast {ty} {it} to i{bits}"),
                        _ => format!("{}ext {ty} {it} to i32", &extension[..1]),
                    })
                });
                let bits = if extension.is_empty() { *bits } else { 32 };
                let wrong = self.value(format!("icmp ne i{bits} {found}, {wanted}"));
                self.run(format!("call void @report(i1 {wrong}, i32 {place})"));
            }
            Kind::Vector(members) | Kind::Aggregate(members) => {
                for (index, member) in members.iter().enumerate() {
                    let part = self.value(match sample.kind {
                        Kind::Vector(_) => format!("extractelement {ty} {value}, i32 {index}"),
                        _ => format!("extractvalue {ty} {value}, {index}"),
                    });
                    self.check(&part, member, "", place);
                }
            }
        }
    }
}

const PRELUDE: &str = r#"
@format = private constant [10 x i8] c"wrong %d\0A\00"
declare i32 @printf(ptr, ...)
define internal void @report(i1 %wrong, i32 %place) noinline {
  br i1 %wrong, label %print, label %done
print:
  call i32 (ptr, ...) @printf(ptr @format, i32 %place)
  br label %done
done:
  ret void
}
"#;

/// Adds a function and its caller. A fault is reported as 100 times `number`, plus the argument's.
fn signature(generator: &mut Generator, number: usize, [callers, callees]: &mut [String; 2]) {
    let (mut caller, mut callee) = (Body::default(), Body::default());
    let (mut params, mut args, mut types) = (Vec::new(), Vec::new(), Vec::new());
    let result = generator.sample(2);
    let (ty, has_sret) = (&result.ty, generator.random.u32(0..6) == 0);
    let mut add = |ty: &str, attrs: &str, value: &str| {
        params.push(format!("{ty} {attrs} %p{}", params.len()));
        args.push(format!("{ty} {attrs} {value}"));
        types.push(ty.to_string());
        (format!("%p{}", params.len() - 1), 100 * number + params.len())
    };
    if has_sret {
        caller.run(format!("%result = alloca {ty}"));
        add("ptr", &format!("sret({ty})"), "%result");
    }
    for _ in 0..generator.random.u32(0..14) {
        let sample = generator.sample(1);
        let ty = &sample.ty;
        // For i386, llc crashes on a lone scalar of 128 bits in memory.
        if generator.random.u32(0..8) == 0 && !["i128", "fp128"].contains(&&**ty) {
            let align = generator.pick(&[4, 8, 8, 16]);
            let copy = caller.value(format!("alloca {ty}, align {align}"));
            caller.run(format!("store {}, ptr {copy}, align 1", sample.typed()));
            let (param, place) = add("ptr", &format!("byval({ty}) align {align}"), &copy);
            let value = callee.value(format!("load {ty}, ptr {param}, align 1"));
            callee.check(&value, &sample, "", place);
        } else {
            let extension = generator.extension(&sample);
            let (param, place) = add(ty, extension, &sample.text);
            callee.check(&param, &sample, extension, place);
        }
    }
    if generator.row.variadic && generator.random.u32(0..5) == 0 {
        [&mut params, &mut types].into_iter().for_each(|list| list.push("...".into()));
        callee.run("%list = alloca [4 x i64]\n  call void @llvm.va_start.p0(ptr %list)".into());
        for _ in 0..generator.random.u32(0..16) {
            let sample = match generator.pick(&[0, 0, 32, 64]) {
                0 => generator.float(DOUBLE),
                bits => generator.int(bits),
            };
            args.push(sample.typed());
            let value = callee.value(format!("va_arg ptr %list, {}", sample.ty));
            callee.check(&value, &sample, "", 100 * number + args.len());
        }
    }

    let [params, args, types] = [params, args, types].map(|list| list.join(", "));
    let extension = if has_sret { "" } else { generator.extension(&result) };
    let returns = if has_sret { "void".into() } else { format!("{extension} {ty}") };
    let call = format!("call {returns} ({types}) @f{number}({args})");
    let value = if has_sret {
        callee.run(format!("store {}, ptr %p0\n  ret void", result.typed()));
        caller.run(call);
        caller.value(format!("load {ty}, ptr %result"))
    } else {
        callee.run(format!("ret {}", result.typed()));
        caller.value(call)
    };
    caller.check(&value, &result, extension, 100 * number);
    let header = format!("{returns} @f{number}({params})");
    write!(callees, "define {header} {{\n{}}}\n", callee.text).unwrap();
    write!(
        callers,
        "declare {header}\ndefine void @call{number}() {{\n{}  ret void\n}}\n",
        caller.text
    )
    .unwrap();
}

fn modules(row: &'static Row) -> [String; 2] {
    let mut generator = Generator { random: Rng::with_seed(1), row };
    let (mut modules, mut main) = ([PRELUDE, PRELUDE].map(String::from), Body::default());
    for number in 0..SIGNATURES {
        signature(&mut generator, number, &mut modules);
        main.run(format!("call void @call{number}()"));
    }
    write!(modules[0], "define i32 @main() {{\n{}  ret i32 0\n}}\n", main.text).unwrap();
    modules
}

fn check_target(target: &Target, row: &'static Row, llc: &Command) -> Checked {
    let (folder, modules) = (TempDir::new().unwrap(), modules(row));
    let compile = |mut llc: Command, level: &str, module: usize, name: &str| {
        let (source, object) = (folder.path().join("in.ll"), folder.path().join(name));
        fs::write(&source, &modules[module]).unwrap();
        llc.args([level, "-filetype=obj", "-relocation-model=pic", "-mtriple", target.triple]);
        succeed(llc.args(target.baseline).arg(source).arg("-o").arg(&object)).map(|_| object)
    };
    let mut faults = String::new();
    for (ours, role) in ["callers", "callees"].into_iter().enumerate() {
        let theirs = compile(Command::new(llc.get_program()), "-O1", 1 - ours, "theirs.o")?;
        for level in ["-O0", "-O2"] {
            let mut llc = stoac();
            llc.args(["llc", "-verify-machineinstrs"]);
            let objects = [&compile(llc, level, ours, "ours.o")?, &theirs];
            let printed = target.link_and_run(&objects, &folder.path().join("program"))?;
            let places = printed.lines().filter_map(|it| it.strip_prefix("wrong ")?.parse().ok());
            let mut places: Vec<usize> = places.collect();
            places.dedup_by_key(|place| *place / 100);
            for place in places {
                let name = format!("@f{}(", place / 100);
                let header = modules[1].lines().find(|line| line.contains(&name)).unwrap();
                writeln!(faults, "our {role} at {level}, operand {}: {header}", place % 100)
                    .unwrap();
            }
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

#[test]
fn calls_agree_with_llc() {
    let Some(llc) = optional("llc-22") else { return };
    let check = |target: &Target| {
        let row = ROWS.iter().find(|row| row.target == target.name).expect("a row for each target");
        check_target(target, row, &llc).err().map(|faults| format!("{}:\n{faults}", row.target))
    };
    let faults: String = Target::runnable().into_par_iter().filter_map(check).collect();
    assert!(faults.is_empty(), "{faults}");
}
