//! Decides where each operand of inline assembly goes.

use smallvec::SmallVec;
use stoac_ir::machine::{Anchor, AsmOperand, PReg, RegClass, RegSet, RegisterFile};
use stoac_ir::{Error, FloatKind, Result, Type, Value};

use super::constraints::{Choice, Constraint, Direction, common};
use crate::{Builder, Shape};

/// Beyond this many operands in registers, those that allow memory take it.
const REGISTER_BUDGET: usize = 4;

/// An operand of the template.
pub(super) struct Item<'a> {
    pub constraint: &'a Constraint<'a>,
    /// `NONE` for a result and for a label.
    pub argument: Value,
    pub ty: Type,
    pub spot: Spot,
    /// The input that shares an output's registers, or the other way round.
    pub partner: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum Spot {
    /// `fixed` is empty if the allocator chooses, or if one of `among` is still to be picked.
    Registers {
        class: RegClass,
        among: &'static [PReg],
        fixed: SmallVec<[PReg; 2]>,
    },
    Stacked(Option<u8>),
    Flag(String),
    /// A result that nothing reads, in a register that is never allocated.
    Discarded(PReg),
    Memory,
    Address,
    /// It needs no code.
    Constant(AsmOperand),
}

impl Item<'_> {
    pub fn is_output(&self) -> bool {
        self.constraint.direction == Direction::Output
    }

    /// The call returns it.
    pub fn is_result(&self) -> bool {
        self.is_output() && !self.constraint.is_indirect
    }

    pub fn fixed(&self) -> &[PReg] {
        match &self.spot {
            Spot::Registers { fixed, .. } => fixed,
            _ => &[],
        }
    }
}

impl Builder<'_> {
    /// Gives each item a spot, by the first alternative that suits them all.
    pub(super) fn choose_spots(&mut self, items: &mut [Item], file: &RegisterFile) -> Result<()> {
        let count = items.iter().map(|item| item.constraint.alternatives.len()).max().unwrap_or(1);
        let mut misfit = 0;
        for alternative in 0..count {
            match self.try_alternative(items, alternative, file)? {
                Some(index) => misfit = index,
                None => return Ok(()),
            }
        }
        let text = items[misfit].constraint.text.escape_ascii();
        Err(Error::unsupported(format_args!(
            "the constraint '{text}' for operand {misfit} of this inline assembly"
        )))
    }

    /// The first item that does not fit, if there is one.
    fn try_alternative(
        &mut self,
        items: &mut [Item],
        alternative: usize,
        file: &RegisterFile,
    ) -> Result<Option<usize>> {
        let choices_of = |item: &Item| -> Vec<Choice> {
            let of_code = |code: &&[u8]| match self.target.constraint(code) {
                Some(choice) => vec![choice],
                None => common(code),
            };
            item.constraint.codes(alternative).iter().flat_map(of_code).collect()
        };
        let choices: Vec<_> = items.iter().map(choices_of).collect();
        items.iter_mut().for_each(|item| item.partner = None);
        for (index, choices) in choices.iter().enumerate() {
            let Some(&Choice::Tied(output)) = choices.first() else { continue };
            let is_free = |item: &Item| item.is_output() && item.partner.is_none();
            if items[index].is_output() || !items[..index].get(output).is_some_and(is_free) {
                return Ok(Some(index));
            }
            (items[index].partner, items[output].partner) = (Some(output), Some(index));
        }
        let mut in_registers = 0;
        for (index, choices) in choices.iter().enumerate() {
            let item = &items[index];
            let spot = match (&item.spot, item.partner) {
                (Spot::Constant(AsmOperand::Successor(_)), _) => continue,
                (_, Some(output)) if output < index => self.tied_spot(item, &items[output]),
                _ => self.best_spot(item, choices, in_registers >= REGISTER_BUDGET, file)?,
            };
            let Some(spot) = spot else { return Ok(Some(index)) };
            let is_second = item.partner.is_some_and(|partner| partner < index);
            in_registers += usize::from(matches!(spot, Spot::Registers { .. }) && !is_second);
            items[index].spot = spot;
        }
        Ok(None)
    }

    fn tied_spot(&self, input: &Item, output: &Item) -> Option<Spot> {
        let fits = match output.spot {
            Spot::Registers { class, .. } => {
                self.register_count(input.ty, class) == self.register_count(output.ty, class)
            }
            Spot::Stacked(_) => is_stackable(input.ty),
            _ => false,
        };
        fits.then(|| output.spot.clone())
    }

    fn best_spot(
        &mut self,
        item: &Item,
        choices: &[Choice],
        is_crowded: bool,
        file: &RegisterFile,
    ) -> Result<Option<Spot>> {
        let is_value = !item.is_output() && !item.constraint.is_indirect;
        for choice in choices.iter().filter(|_| is_value) {
            if let Some(constant) = self.constant_operand(item.argument, choice)? {
                return Ok(Some(Spot::Constant(constant)));
            }
        }
        let in_memory = choices.iter().find_map(|choice| match choice {
            Choice::Memory if item.argument.is_some() && item.partner.is_none() => {
                Some(Spot::Memory)
            }
            Choice::Address if is_value && item.ty == Type::PTR => Some(Spot::Address),
            _ => None,
        });
        let in_register = choices.iter().find_map(|choice| self.register_spot(item, choice, file));
        Ok(match item.constraint.is_indirect || is_crowded {
            true => in_memory.or(in_register),
            false => in_register.or(in_memory),
        })
    }

    fn constant_operand(&mut self, argument: Value, choice: &Choice) -> Result<Option<AsmOperand>> {
        match (choice, self.function.as_global(argument)) {
            // A thread-local variable has a symbol, although its address is no constant.
            (Choice::Symbol, Some(id)) => {
                return Ok(Some(AsmOperand::Symbol(Anchor::Global(id), 0)));
            }
            (Choice::Symbol, _) | (Choice::Immediate(_), None) => {}
            _ => return Ok(None),
        }
        let value = self.value(argument)?;
        if let Choice::Immediate(accepts) = choice {
            let bits = value.ty.is_scalar().then(|| self.bits(value.ty)).filter(|&bits| bits <= 64);
            let parts = self.parts(value);
            let join = |high: u64, &part| {
                Some(high.unbounded_shl(self.dag.ty(part).bits()) | self.dag.as_const(part)?)
            };
            let (Some(bits), Some(number)) = (bits, parts.iter().rev().try_fold(0, join)) else {
                return Ok(None);
            };
            let unused = if bits == 1 { 0 } else { 64 - bits };
            let readings = [(number << unused) as i64 >> unused, number as i64];
            return Ok(readings.into_iter().find(|&it| accepts(it)).map(AsmOperand::Immediate));
        }
        let (base, offset) = self.dag.split_offset(value.node);
        let place = self.dag.place(base).filter(|place| !place.anchor.is_in_frame());
        let symbol = place.zip(i32::try_from(offset).ok());
        Ok(symbol.map(|(place, offset)| AsmOperand::Symbol(place.anchor, offset)))
    }

    fn register_spot(&self, item: &Item, choice: &Choice, file: &RegisterFile) -> Option<Spot> {
        let class_of = |reg| {
            let mut banks = [RegClass::INT, RegClass::FLOAT].into_iter();
            banks.find(|bank| file.classes[usize::from(bank.0)].contains(reg))
        };
        let (class, among, fixed): (_, &[_], &[_]) = match choice {
            &Choice::Class(class) => (class, &[], &[]),
            &Choice::OneOf(among) => (class_of(&among[0])?, among, &[]),
            Choice::Fixed(reg) => (class_of(reg)?, &[], std::slice::from_ref(reg)),
            Choice::Pair(pair) => (class_of(&pair[0])?, &[], pair),
            &Choice::Stacked(depth) if is_stackable(item.ty) => {
                return (depth.is_some() || !item.is_output()).then_some(Spot::Stacked(depth));
            }
            Choice::Flag(text) if item.is_output() && item.ty.is_int() => {
                return Some(Spot::Flag(text.clone()));
            }
            &Choice::Reserved(reg) if item.is_result() => return Some(Spot::Discarded(reg)),
            _ => return None,
        };
        let count = self.register_count(item.ty, class)?;
        let fixed = if fixed.is_empty() { fixed } else { fixed.get(..count)? };
        Some(Spot::Registers { class, among, fixed: fixed.into() })
    }

    /// How many registers of a class hold a value, if they can.
    pub(super) fn register_count(&self, ty: Type, class: RegClass) -> Option<usize> {
        let bits = self.operand_bits(ty)?;
        let (width, most) = match self.is_float_class(class) {
            true if !self.caps.hard_float => return None,
            true => (if self.caps.vectors { 128 } else { 64 }, 1),
            false => (self.caps.word.bits(), 2),
        };
        Some(bits.div_ceil(width) as usize).filter(|&count| count <= most)
    }

    /// An aggregate is an operand by its image in memory.
    pub(super) fn operand_bits(&self, ty: Type) -> Option<u32> {
        let bits = match self.shape(ty) {
            Shape::Void => return None,
            Shape::Aggregate => self.module.types.layout(ty)?.size.checked_mul(8)?,
            _ => self.module.types.bits(ty)?,
        };
        (1..=128).contains(&bits).then_some(bits as u32)
    }

    pub(super) fn is_float_class(&self, class: RegClass) -> bool {
        let file = self.target.assembly_registers();
        !file.classes[0].contains(&file.classes[usize::from(class.0)][0])
    }

    /// Fixes the registers that the allocator cannot be left to choose: those from a short list,
    /// pairs, and with `branches` the outputs, which the successors have to find.
    pub(super) fn pick_registers(
        &self,
        items: &mut [Item],
        clobbers: RegSet,
        branches: bool,
        file: &RegisterFile,
    ) -> Result<()> {
        // Whether an item holds its registers as the template starts, and as it ends.
        let holds = |item: &Item| {
            let is_shared = item.constraint.is_early || item.partner.is_some();
            [!item.is_output() || is_shared, item.is_output() || is_shared]
        };
        let is_second = |item: &Item| !item.is_output() && item.partner.is_some();
        let mut taken = [RegSet::EMPTY; 2];
        for item in items.iter().filter(|item| !is_second(item)) {
            let own = RegSet::of(item.fixed());
            let side = &mut taken[usize::from(item.is_output())];
            if !(*side & own).is_empty() {
                return Err(Error::new("two operands of inline assembly ask for one register"));
            }
            *side |= own;
            if item.partner.is_some() {
                taken[0] |= own;
            }
        }
        for item in items.iter().filter(|item| item.constraint.is_early) {
            taken[0] |= RegSet::of(item.fixed());
        }
        let barred = clobbers | RegSet::of(&[file.frame_pointer, file.base_pointer]);
        for index in 0..items.len() {
            let item = &items[index];
            let Spot::Registers { class, mut among, ref fixed } = item.spot else { continue };
            if among.is_empty() && branches && item.is_output() {
                among = file.classes[usize::from(class.0)];
            }
            let (holds, count) = (holds(item), self.register_count(item.ty, class).unwrap_or(1));
            let pairs = if count == 2 { self.target.assembly_pairs() } else { &[] };
            if (among.is_empty() && pairs.is_empty()) || !fixed.is_empty() {
                continue;
            }
            let is_free = |&reg: &PReg| {
                !barred.contains(reg) && (0..2).all(|at| !holds[at] || !taken[at].contains(reg))
            };
            let fixed: SmallVec<_> = match pairs {
                [] => among.iter().copied().filter(is_free).take(count).collect(),
                _ => pairs
                    .iter()
                    .copied()
                    .find(|it| it.iter().all(is_free))
                    .into_iter()
                    .flatten()
                    .collect(),
            };
            if fixed.len() < count {
                return Err(Error::new(
                    "inline assembly requires more registers than are available",
                ));
            }
            (0..2).filter(|&at| holds[at]).for_each(|at| taken[at] |= RegSet::of(&fixed));
            for index in [index].into_iter().chain(item.partner) {
                items[index].spot = Spot::Registers { class, among, fixed: fixed.clone() };
            }
        }
        Ok(())
    }
}

fn is_stackable(ty: Type) -> bool {
    matches!(ty.float_kind(), Some(FloatKind::Single | FloatKind::Double | FloatKind::X87))
}
