//! Turns one finished [`MachineFunction`] into bytes or assembly text, for any instruction set.

mod buffer;
mod listing;
mod output;
mod patterns;
#[cfg(test)]
pub(crate) mod reference;
mod relax;
mod relocation;
mod table;
mod walk;

pub use buffer::Scratch;
pub(crate) use buffer::{Buffer, encode};
pub(crate) use listing::{Listing, print};
pub use output::*;
pub(crate) use patterns::Patterns;
pub(crate) use relax::{Jump, JumpForm};
pub use relocation::{Part, Relocation, RelocationKind};
pub(crate) use table::table;
pub(crate) use walk::{Emitter, Jumps};

use stoac_ir::machine::{MachineFunction, PReg};
use stoac_ir::profile::Profile;
use stoac_ir::{AttrSet, Result};
use stoac_isel::Request;
use stoac_passes::machine::MachineTarget;

use crate::inline::Syntax;

/// An instruction set: the two ends of the machine passes. `select` wraps [`stoac_isel::select`];
/// `encode` and `print` wrap this module's functions of those names, which take an [`Emitter`].
pub trait Isa: MachineTarget {
    fn select(
        &self,
        request: &Request,
        scratch: &mut stoac_isel::Scratch,
        function: &mut MachineFunction,
        profile: &mut Profile,
    ) -> Result<()>;

    /// Machine code. Positions in the result are byte offsets.
    ///
    /// `watched` are the instructions whose positions are wanted, by their rising numbers in layout
    /// order. The number after the last stands for the end.
    fn encode(
        &self,
        function: &MachineFunction,
        watched: &[u32],
        scratch: &mut Scratch,
        profile: &mut Profile,
    ) -> Result<EncodedFunction>;

    /// The assembly text that goes between `.cfi_startproc` and `.cfi_endproc`. Positions in the
    /// result are local labels of that text, for [`Spelling::position`].
    fn print(
        &self,
        function: &MachineFunction,
        watched: &[u32],
        spelling: &dyn Spelling,
    ) -> EncodedFunction;

    /// The widest vector that other compilers pass as we do, to a function with these attributes.
    /// `None` if they pass all alike.
    fn shared_vector_bits(&self, _: &AttrSet) -> Option<u32> {
        None
    }

    fn dwarf(&self) -> &'static DwarfFrame;

    /// What the location of a variable calls a register.
    fn debug_number(&self, reg: PReg) -> u16 {
        self.dwarf().number(reg)
    }

    fn dialect(&self) -> &'static crate::inline::Dialect;
}

/// What DWARF says of an instruction set's registers, and the state at a function's entry.
pub struct DwarfFrame {
    /// Indexed by [`PReg`].
    pub numbers: &'static [u16],
    pub return_address: u16,
    pub code_alignment: u8,
    pub data_alignment: i8,
    /// The canonical frame address on entry, as a register and an offset.
    pub entry_base: (PReg, u32),
    /// How far below that address a call leaves the return address, unless a register holds it.
    pub return_address_depth: Option<u32>,
}

impl DwarfFrame {
    pub fn number(&self, reg: PReg) -> u16 {
        self.numbers[usize::from(reg.0)]
    }
}

/// How the assembly file names things, for one function. Each method appends to `out`.
pub trait Spelling {
    /// A symbol's name, quoted if need be.
    fn symbol(&self, out: &mut Vec<u8>, symbol: Symbol);

    /// The name of a local label, distinct from those of other functions.
    fn position(&self, out: &mut Vec<u8>, position: Position);

    /// Whether frame events become `.cfi` directives.
    fn wants_cfi(&self) -> bool;

    fn syntax(&self) -> Syntax {
        Syntax::Usual
    }
}
