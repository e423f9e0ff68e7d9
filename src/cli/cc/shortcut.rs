//! Compiles one source to one object with one run of clang, where asking for its plan makes two.
//!
//! Starting clang takes longer than stoac's work on most files, and build systems nearly always
//! give the same few flags. If all are known, clang is told to stop at the IR, and to log the job
//! that it runs. The result is that of the plan.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::generate::{self, NO_PASSES};
use super::jobs::{self, Job, Plan};
use crate::cli::{Stop, programs};

const EXTENSIONS: &[&str] = &["c", "C", "c++", "cc", "cpp", "cxx"];
/// Flags that take the next word.
const WITH_VALUE: &str = "-o -D -U -I -MF -MT -MQ -idirafter -include -iquote -isystem -target";
/// Flags that neither change which jobs there are, nor name a file after the output. A `*` stands
/// for any end, and the first match decides.
const HARMLESS: &str = "!-Wa,* !-Wl,* !-Wp,* !-fno-integrated-* !-module* \
    -c -w -g -g0 -g1 -g2 -g3 -ggdb -ggdb3 -gdwarf-* -MD -MMD -MP -pipe -pthread -ansi -pedantic* \
    -D* -U* -I* -isystem* -O* -W* -m* -std=* -stdlib=* --target=* --sysroot=* -fno-* \
    -fPIC -fPIE -fpic -fpie -fvisibility* -fexceptions -frtti -fcommon -fwrapv -fstrict-aliasing \
    -ffunction-sections -fdata-sections -fomit-frame-pointer -fstack-protector* -ffast-math \
    -fcolor-diagnostics -fdiagnostics-color* -ffile-prefix-map=* -fdebug-prefix-map=*";

pub struct Shortcut<'a> {
    words: &'a [OsString],
    /// Where the name of the output is among the words.
    output: usize,
    flags: Vec<&'a str>,
}

impl<'a> Shortcut<'a> {
    pub fn find(words: &'a [OsString]) -> Option<Self> {
        let (mut flags, mut outputs, mut sources) = (Vec::new(), Vec::new(), 0);
        let mut rest = words.iter().enumerate();
        while let Some((_, word)) = rest.next() {
            let word = word.to_str()?;
            if WITH_VALUE.split(' ').any(|flag| flag == word) {
                let (position, _) = rest.next()?;
                outputs.extend((word == "-o").then_some(position));
            } else if !word.starts_with(['-', '@']) && is_source(word) {
                sources += 1;
                continue;
            } else if !is_harmless(word) {
                return None;
            }
            flags.push(word);
        }
        match (sources, &outputs[..]) {
            (1, &[output]) if flags.contains(&"-c") => Some(Self { words, output, flags }),
            _ => None,
        }
    }

    pub(in crate::cli) fn run(
        &self,
        new_clang: impl Fn() -> Command,
        scratch: &Path,
    ) -> Result<(), Stop> {
        let (output, log) = (&*self.words[self.output], scratch.join("log"));
        let (mut clang, mut words) = (new_clang(), self.words.to_vec());
        words[self.output] = generate::first_bitcode(scratch).into();
        clang.args(words).args(["-emit-llvm", "-Xclang", "-no-emit-llvm-uselists"]);
        let is_raw =
            self.flags.iter().rfind(|it| it.starts_with("-O")).is_some_and(|it| *it != "-O0");
        if is_raw {
            clang.args(["-Xclang", NO_PASSES]);
        }
        // Left to itself, clang would name the dependency file and its rule after the bitcode.
        let has = |wanted: &[&str]| wanted.iter().any(|flag| self.flags.contains(flag));
        if has(&["-MD", "-MMD"]) && !has(&["-MF"]) {
            clang.arg("-MF").arg(Path::new(output).with_extension("d"));
        }
        if has(&["-MD", "-MMD"]) && !has(&["-MT", "-MQ"]) {
            clang.arg("-MQ").arg(output);
        }
        programs::run(clang.env("CC_PRINT_OPTIONS", "1").env("CC_PRINT_OPTIONS_FILE", &log))?;

        // The log lacks a job whose long command line went through a file, or that a wrapper such
        // as ccache did not run.
        let logged = jobs::parse(&fs::read(&log).unwrap_or_default()).0.pop();
        let job = match logged.filter(|job| job.is_front_end() && job.has("-emit-llvm-bc")) {
            Some(ran) => ran.with_result("-emit-obj", output.as_ref()).without(NO_PASSES),
            None => (Plan::new(new_clang, self.words, scratch)?.jobs.into_iter())
                .find(Job::makes_code)
                .ok_or_else(|| Stop::refuse("clang plans no compile for this command line"))?,
        };
        generate::finish(&job, is_raw, scratch)
    }
}

fn is_source(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

fn is_harmless(word: &str) -> bool {
    let matches = |pattern: &&str| {
        let pattern = pattern.trim_start_matches('!');
        pattern.strip_suffix('*').map_or(word == pattern, |start| word.starts_with(start))
    };
    HARMLESS.split_whitespace().find(matches).is_some_and(|pattern| !pattern.starts_with('!'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_compile_takes_the_shortcut() {
        let takes = |line: &str| {
            Shortcut::find(&Vec::from_iter(line.split(' ').map(OsString::from))).is_some()
        };
        assert!(takes("-std=gnu99 -O2 -Wall -DX=1 -I b.c -c -o a.o a.c"));
        assert!(takes("-g -MD -MT a.o -MF a.o.d -o a.o -c ../a.cc"));
        assert!(!takes("a.c -o a") && !takes("-c a.c") && !takes("-c a.S -o a.o"));
        for more in ["b.c", "-E", "-S", "@more.c", "--coverage", "-Wp,-MD,a.d", "-mllvm -x", "-MF"]
        {
            assert!(!takes(&format!("-c a.c -o a.o {more}")), "{more}");
        }
    }
}
