//! The algebra of comparisons.

use std::cmp::Ordering;

use crate::{FloatPredicate, IntPredicate};

impl IntPredicate {
    /// The predicate that holds exactly when this one does not.
    #[inline]
    pub fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The predicate that gives the same result with the operands exchanged.
    #[inline]
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same relation between unsigned operands.
    #[inline]
    pub fn unsigned(self) -> Self {
        Self::ALL[self as usize - 4 * usize::from(self.is_signed())]
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }

    #[inline]
    pub fn is_equality(self) -> bool {
        self <= Self::Ne
    }

    /// Whether it holds when the left operand compares to the right as `order` says.
    #[inline]
    pub fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Ugt | Self::Sgt => order.is_gt(),
            Self::Uge | Self::Sge => order.is_ge(),
            Self::Ult | Self::Slt => order.is_lt(),
            Self::Ule | Self::Sle => order.is_le(),
        }
    }
}

impl FloatPredicate {
    /// The predicate that holds exactly when this one does not.
    #[inline]
    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 0b1111]
    }
}
