//! Asking the table for instructions.

use stoac_ir::machine::{Head, Opcode, Traits};

use super::row::{Access, Facts};
use super::{Cond, Features, Form, Op};

impl Op {
    /// The head of this row in one of its forms and widths.
    ///
    /// # Operands
    /// Every instruction lists its registers in one order:
    /// 1. the explicit definition, if the form starts with a register that the row writes;
    /// 2. implicit definitions;
    /// 3. the explicit uses, one for each other `R` of the form, after the tied one if the row
    ///    [modifies](Access::Modify) its first operand;
    /// 4. implicit uses, such as `cl`, `rax` or a call's arguments, which are not encoded;
    /// 5. the base and the index of the address.
    ///
    /// | Instruction | Operands |
    /// |---|---|
    /// | `Mov`, `RM` | `[def, base, index]` |
    /// | `Mov`, `MR` | `[use, base, index]` |
    /// | `Add`, `RR` | `[def tied to 1, use, use]` |
    /// | `Add`, `RI` | `[def tied to 1, use]` |
    /// | `Cmp`, `RR` | `[left, right]` |
    /// | `Shl`, `RC` | `[def tied to 1, use, use rcx]` |
    /// | `Div`, `M` | `[def rax, def rdx, use rax, use rdx, base]` |
    ///
    /// An immediate is cut to the width. At width 8 it must fit 32 signed bits, except in `Mov`.
    ///
    /// # Traits
    /// Nothing that touches memory or writes the flags is [`Traits::PURE`], as only selection knows
    /// whether an access is volatile or the flags are wanted. It may add that trait, and
    /// [`Traits::REMATERIALIZABLE`] to a `Lea` or a constant's load without address registers.
    #[inline]
    pub fn head(self, form: Form, width: u8) -> Head {
        debug_assert!(self.has(form, width, Features::all()), "no {self:?} {form:?} of {width}");
        let traits = self.traits(form);
        Head {
            opcode: Opcode(self as u16),
            form: form as u8,
            width,
            detail: 0,
            traits,
            clobbers: 0,
        }
    }

    /// The head of `Cmov`, `Set` or `Branch`.
    #[inline]
    pub fn head_if(self, form: Form, width: u8, cond: Cond) -> Head {
        debug_assert!(self.row().facts.contains(Facts::CONDITIONAL));
        debug_assert!(self == Self::Branch || !matches!(cond, Cond::FloatEq | Cond::FloatNe));
        Head { detail: cond as u8, ..self.head(form, width) }
    }

    /// Whether a processor with `features` has this form at this width.
    #[inline]
    pub fn has(self, form: Form, width: u8, features: Features) -> bool {
        let row = self.row();
        row.code(form).is_some()
            && row.variant(width).is_some_and(|variant| features.contains(variant.needs))
    }

    /// Whether the first two values that it reads may be swapped.
    #[inline]
    pub fn commutes(self) -> bool {
        self.row().traits.contains(Traits::COMMUTES)
    }

    #[inline]
    fn traits(self, form: Form) -> Traits {
        let row = self.row();
        let mut traits = row.traits;
        if !matches!(form, Form::RR | Form::RRR | Form::RRM) {
            traits -= Traits::COMMUTES;
        }
        let has_effect = row.facts.intersects(Facts::WRITES_FLAGS | Facts::HAS_EFFECT);
        if row.access != Access::Read && !form.has_memory() && !has_effect {
            traits |= Traits::PURE;
        }
        if self == Self::Mov && form == Form::RI {
            traits |= Traits::REMATERIALIZABLE;
        }
        traits
    }
}
