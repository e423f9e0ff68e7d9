//! The fields of code that the linker fills in. Each object format maps the kinds to its own.

use super::Symbol;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Of the field.
    pub offset: u32,
    pub kind: RelocationKind,
    pub symbol: Symbol,
    /// As in ELF: a relative kind gives `target + addend - field`.
    pub addend: i64,
}

/// What the linker puts in a field, which has 32 bits unless it is said otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// The address, which the instruction extends with zeros.
    Absolute32,
    /// The address, which the instruction extends with its sign.
    Absolute32Signed,
    /// The address, in 64 bits.
    Absolute64,
    /// The distance to the symbol.
    Relative,
    /// The distance to a function, or to its stub if it is in another library.
    Call,
    /// The distance to the symbol's entry in the global offset table.
    Got,
    /// The same, in an instruction that the linker may rewrite to use the address itself.
    GotRelaxable,
    /// The same again, in an instruction with a REX prefix.
    GotRelaxableRex,
    /// The distance to the argument of `__tls_get_addr` for this variable.
    TlsGeneral,
    /// The distance to the argument of `__tls_get_addr` for this module's block.
    TlsModule,
    /// The offset within this module's block of thread-local storage.
    TlsBlockOffset,
    /// The distance to the table entry that holds the offset from the thread pointer.
    TlsGot,
    /// The offset from the thread pointer.
    TlsOffset,
    /// The distance to the global offset table. On i386 the kinds that name an entry of that table
    /// count from its start.
    GotBase,
    /// The distance from the global offset table to the symbol.
    FromGot,
    /// The distance to the symbol from the function's `BaseLabel`, which comes first and is no field.
    FromLabel,
    BaseLabel,
    /// ARM's `bl` and `b`.
    ArmCall,
    ArmJump,
    /// ARM's `movw` and `movt`: halves of the address, and of the distance to it.
    ArmLow,
    ArmHigh,
    ArmLowRelative,
    ArmHighRelative,
    /// Changes nothing, but has the linker bring the symbol in.
    ArmNeeded,
    /// The distance to the symbol, in the low 31 bits.
    ArmDistance31,
    AArch64(Part),
    /// The offset from the start of a program for Windows.
    ImageOffset,
}

impl RelocationKind {
    /// The field is complete but for the linker's part, and has no room for an offset into a
    /// section, so its target needs a symbol.
    pub fn holds_addend(self) -> bool {
        use RelocationKind::*;
        matches!(
            self,
            ArmCall | ArmJump | ArmLow | ArmHigh | ArmLowRelative | ArmHighRelative | ArmNeeded
        )
    }
}

/// What an AArch64 instruction takes from a symbol, and so what the linker puts into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Call,
    Jump,
    /// The distance to its page of 4 KiB.
    Page,
    /// Its offset within that page: to add, or for an access of this many bytes.
    Low,
    LowOfAccess(u8),
    /// The same of a pointer to it.
    GotPage,
    GotLow,
    /// The same of a table entry with its offset from the thread pointer.
    TlsGotPage,
    TlsGotLow,
    /// The high and the low twelve bits of that offset.
    TlsHigh,
    TlsLow,
    /// The four steps of a call through its descriptor.
    DescriptorPage,
    DescriptorLoad,
    DescriptorAdd,
    DescriptorCall,
}
