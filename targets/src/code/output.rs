//! One function's code, and what the tables of its module need to know of it.

use stoac_ir::machine::{Anchor, Constant, Exceptions, FrameEvent, MachineFunction};
use stoac_ir::{Align, GlobalId, Loc, Name};

use super::Relocation;

/// The variable that the stack protector reads, where the thread's own block does not hold it.
pub(crate) const STACK_GUARD: &str = "__stack_chk_guard";

/// A place in a function: a byte offset in machine code, the number of a local label in text.
pub type Position = u32;

/// Owns all that it names, so the machine function may be reused at once.
#[derive(Clone, Debug, Default)]
pub struct EncodedFunction {
    pub id: GlobalId,
    /// Machine code or assembly text; never empty. Fields that await a relocation hold zero.
    pub bytes: Vec<u8>,
    /// What the blocks need, and at least what the instruction set prefers for a function.
    pub align: Align,
    /// By rising offset. Empty for text.
    pub relocations: Vec<Relocation>,
    pub constants: Vec<Constant>,
    /// The targets of each table. An entry is 32 bits: its target less the table's start.
    pub jump_tables: Vec<Vec<Position>>,
    /// The blocks whose address is taken. Text defines their [`Symbol::Label`] itself.
    pub labels: Vec<(Name, Position)>,
    /// By rising offset. Empty for text, which holds `.cfi` directives instead.
    pub frame_events: Vec<(Position, FrameEvent)>,
    /// Every call in code order, if the function has a personality.
    pub call_sites: Vec<CallSite>,
    pub exceptions: Exceptions,
    /// For Windows, how to undo the prologue. Empty without one.
    pub unwind_codes: Vec<u8>,
    /// Where the source location changes, in code order.
    pub locations: Vec<(Position, Loc)>,
    /// Where each of the watched instructions starts.
    pub watched: Vec<Position>,
}

impl EncodedFunction {
    pub(super) fn map_positions(&mut self, map: impl Fn(Position) -> Position) {
        let update = |position: &mut Position| *position = map(*position);
        self.jump_tables.iter_mut().flatten().for_each(update);
        self.labels.iter_mut().for_each(|label| update(&mut label.1));
        self.frame_events.iter_mut().for_each(|event| update(&mut event.0));
        self.locations.iter_mut().for_each(|row| update(&mut row.0));
        self.watched.iter_mut().for_each(update);
        for site in &mut self.call_sites {
            update(&mut site.start);
            update(&mut site.end);
            site.landing.iter_mut().for_each(|landing| update(&mut landing.pad));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub start: Position,
    pub end: Position,
    /// For an invoke.
    pub landing: Option<Landing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Landing {
    pub pad: Position,
    /// An index of [`Exceptions::handlers`].
    pub handler: u32,
}

/// What code can refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Global(GlobalId),
    /// On Windows and Darwin, a pointer to a global that may be in another library.
    Pointer(GlobalId),
    /// A function of the runtime or of the C library. The module may declare or define it too.
    Runtime(&'static str),
    /// A block of this function or of another.
    Label(GlobalId, Name),
    /// An index of [`EncodedFunction::constants`].
    Constant(u32),
    /// An index of [`EncodedFunction::jump_tables`].
    JumpTable(u32),
}

impl Symbol {
    /// `None` for an address without an anchor, or in the frame.
    #[inline]
    pub(crate) fn of(function: &MachineFunction, anchor: Anchor) -> Option<Self> {
        Some(match anchor {
            Anchor::None | Anchor::Slot(_) | Anchor::Incoming | Anchor::Outgoing => return None,
            Anchor::Global(id) => Self::Global(id),
            Anchor::Pointer(id) => Self::Pointer(id),
            Anchor::Runtime(index) => Self::Runtime(function.runtime_symbols[index as usize]),
            Anchor::Label(index) => {
                let (owner, name) = function.label_refs[index as usize];
                Self::Label(owner, name)
            }
            Anchor::Constant(index) => Self::Constant(index),
            Anchor::JumpTable(index) => Self::JumpTable(index),
        })
    }
}
