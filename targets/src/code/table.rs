//! Declares an instruction table.

/// Defines `Op` with a variant for each line, and the ways between it, a `Row` and a `Head`.
/// An opcode is the position of its line.
macro_rules! table {
    ($(#[$op_doc:meta])* $vis:vis enum Op; $($(#[$doc:meta])* $name:ident = $row:expr;)+) => {
        $(#[$op_doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $vis enum Op {
            $($(#[$doc])* $name,)+
        }

        static ROWS: [Row; Op::ALL.len()] = [$($row,)+];

        impl Op {
            pub const ALL: &[Self] = &[$(Self::$name,)+];

            /// `None` for an opcode that is no row, such as a shared pseudo-instruction.
            #[inline]
            pub fn of(head: stoac_ir::machine::Head) -> Option<Self> {
                Self::ALL.get(usize::from(head.opcode.0)).copied()
            }

            #[inline]
            pub(super) fn row(self) -> &'static Row {
                &ROWS[self as usize]
            }
        }
    };
}
pub(crate) use table;
