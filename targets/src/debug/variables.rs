//! Where a function's local variables are.
//!
//! A variable, or a fragment of one, has a location if all its records name one value, and that
//! value is an address in the frame, a constant or a parameter. No record's place in the code
//! matters then, so records need not pass through selection and allocation.

use stoac_ir::hash::HashMap;
use stoac_ir::machine::{Anchor, Home, MachineFunction};
use stoac_ir::{DebugVariable, Function, Meta, Opcode, Result, Type, Value};

use super::draft::Draft;
use super::expression::{Expression, Fragment, Operand, Part, Reading, compose};
use super::node::Node;
use super::track::{Spot, Track, follow};
use crate::Plan;

/// Bounds the size of an entry of a location list.
const MAX_MOVING_PARTS: usize = 16;

#[derive(Default)]
pub(super) enum Whereabouts {
    #[default]
    Unknown,
    Fixed(Draft),
    /// From each of these instructions on, counted in layout order. A location may be empty.
    Moving(Vec<(u32, Draft)>),
}

pub(super) struct Variable {
    pub node: Meta,
    pub inlined_at: Meta,
    pub whereabouts: Whereabouts,
}

#[derive(Clone, Copy)]
struct Record<'a> {
    /// An index of the variables.
    variable: usize,
    reading: Reading,
    fragment: Option<Fragment>,
    expression: Expression<'a>,
    /// `NONE` unless there is exactly one.
    value: Value,
}

struct Locator<'a> {
    plan: &'a Plan<'a>,
    function: &'a Function,
    machine: &'a MachineFunction,
    homes: HashMap<Value, Home>,
    tracks: HashMap<Value, Track>,
}

/// The variables that records mention, in order of first mention, and then the `retained` ones.
pub(super) fn collect(
    plan: &Plan,
    function: &Function,
    machine: &MachineFunction,
    retained: &[Meta],
) -> Result<Vec<Variable>> {
    let (mut variables, mut known, mut records) = (Vec::new(), HashMap::default(), Vec::new());
    let mut index_of = |node, inlined_at| {
        *known.entry((node, inlined_at)).or_insert_with(|| {
            variables.push(Variable { node, inlined_at, whereabouts: Whereabouts::Unknown });
            variables.len() - 1
        })
    };
    for inst in function.layout.iter().flat_map(|&block| function.insts(block)) {
        let reading = match function.op(inst) {
            Opcode::DebugDeclare => Reading::Address,
            Opcode::DebugValue => Reading::Value,
            _ => continue,
        };
        let Some(location) = function.location(function.values.notes[inst].loc) else { continue };
        let DebugVariable { variable, expression } = function.imm(inst);
        let expression = Expression(Node::new(plan.module, expression)?);
        let value = if let &[value] = function.args(inst) { value } else { Value::NONE };
        let (variable, fragment) = (index_of(variable, location.inlined_at), expression.fragment());
        records.push(Record { variable, reading, fragment, expression, value });
    }
    retained.iter().for_each(|&node| _ = index_of(node, Meta::NONE));

    let homes = machine.homes.iter().copied().collect();
    let mut locator = Locator { plan, function, machine, homes, tracks: HashMap::default() };
    records.sort_by_key(|it| (it.variable, it.reading == Reading::Value, it.fragment));
    for records in records.chunk_by(|one, next| one.variable == next.variable) {
        let variable = &mut variables[records[0].variable];
        variable.whereabouts = locator.locate(&steady(records), variable.inlined_at.is_some());
    }
    Ok(variables)
}

/// One record for each fragment whose records agree. Addresses come first, and overrule values.
fn steady<'a>(records: &[Record<'a>]) -> Vec<Record<'a>> {
    let records = &records[..records.partition_point(|it| it.reading == records[0].reading)];
    let (mut steady, mut done) = (Vec::new(), 0);
    for group in records.chunk_by(|one, next| one.fragment == next.fragment) {
        let first = group[0];
        let fragment = first.fragment.unwrap_or(Fragment { offset: 0, size: u64::MAX });
        match first.reading {
            Reading::Address if fragment.offset < done => continue,
            Reading::Value if fragment.offset < done => return Vec::new(),
            _ => {}
        }
        done = fragment.end();
        let meaning = |record: &Record| (record.value, record.expression.0.id);
        if first.value.is_some() && group.iter().all(|record| meaning(record) == meaning(&first)) {
            steady.push(first);
        }
    }
    steady
}

impl Locator<'_> {
    fn locate<'a>(&mut self, records: &[Record<'a>], is_inlined: bool) -> Whereabouts {
        let part = |it: &Record<'a>| Part {
            operand: self.fixed(it.value),
            expression: it.expression,
            reading: it.reading,
        };
        let mut parts: Vec<_> = records.iter().map(part).collect();
        let mut moves = Vec::new();
        if !is_inlined && records.len() <= MAX_MOVING_PARTS {
            for (index, record) in records.iter().enumerate() {
                moves.extend(self.track(record).iter().map(|&(from, spot)| (from, index, spot)));
            }
        }
        if moves.is_empty() {
            let location = compose(&parts);
            return if location.is_empty() {
                Whereabouts::Unknown
            } else {
                Whereabouts::Fixed(location)
            };
        }
        moves.sort_by_key(|step| step.0);
        let locations = moves.chunk_by(|one, next| one.0 == next.0).map(|moves| {
            for &(_, index, spot) in moves {
                parts[index].operand = spot.and_then(|spot| self.at(spot));
            }
            (moves[0].0, compose(&parts))
        });
        Whereabouts::Moving(locations.collect())
    }

    /// A value that is the same throughout the function.
    fn fixed(&self, mut value: Value) -> Option<Operand> {
        let function = self.function;
        if function.op(value) == Opcode::Bitcast && function.ty(value) == Type::PTR {
            value = function.args(value)[0];
        }
        if let Some(&Home::Frame(anchor, offset)) = self.homes.get(&value) {
            let (base, start) = self.in_frame(anchor)?;
            return Some(Operand::Offset(base, start.wrapping_add(offset)));
        }
        self.size(value).filter(|&size| size <= self.plan.target.pointer_size())?;
        match function.op(value) {
            Opcode::Int | Opcode::Float => Some(Operand::Number(function.imm(value))),
            Opcode::Zero => Some(Operand::Number(0)),
            _ => None,
        }
    }

    /// Empty unless the record is of a parameter that arrives in a register.
    fn track(&mut self, record: &Record) -> &[(u32, Option<Spot>)] {
        let (Some(&Home::Arrives(register)), Some(size)) =
            (self.homes.get(&record.value), self.size(record.value))
        else {
            return &[];
        };
        // A computation would see the bits above a narrow value too.
        let ty = self.function.ty(record.value);
        let is_word =
            size == self.plan.target.pointer_size() && (ty == Type::PTR || ty.int_bits().is_some());
        if !is_word && !record.expression.is_identity() {
            return &[];
        }
        self.tracks.entry(record.value).or_insert_with(|| follow(self.machine, register, size))
    }

    fn at(&self, spot: Spot) -> Option<Operand> {
        match spot {
            Spot::Register(it) => Some(Operand::Register(self.plan.target.isa().debug_number(it))),
            Spot::Slot(slot) => {
                self.in_frame(Anchor::Slot(slot)).map(|it| Operand::Stored(it.0, it.1))
            }
        }
    }

    fn in_frame(&self, anchor: Anchor) -> Option<(u16, i32)> {
        let (base, offset) = self.machine.frame.locate(anchor)?;
        Some((self.plan.target.isa().debug_number(base), offset))
    }

    fn size(&self, value: Value) -> Option<u8> {
        self.plan.module.types.layout(self.function.ty(value))?.store_size.try_into().ok()
    }
}
