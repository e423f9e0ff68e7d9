//! What a function may do to memory: the `memory` attribute, decoded.

use std::fmt;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

const ACCESSES: [&str; 4] = ["none", "read", "write", "readwrite"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects {
    /// Through pointers based on the arguments.
    pub arguments: ModRef,
    /// To memory that the module cannot name.
    pub inaccessible: ModRef,
    pub other: ModRef,
}

impl Default for MemoryEffects {
    fn default() -> Self {
        Self::ANY
    }
}

impl MemoryEffects {
    pub const ANY: Self = Self::everywhere(ModRef::all());
    pub const NONE: Self = Self::everywhere(ModRef::empty());

    pub(crate) const fn everywhere(access: ModRef) -> Self {
        Self { arguments: access, inaccessible: access, other: access }
    }

    /// Reads what stands between the attribute's parentheses. Unknown words allow anything.
    pub fn parse(text: &str) -> Self {
        let mut effects = Self::NONE;
        for rule in text.split(',') {
            let (place, access) = rule.split_once(':').unwrap_or(("", rule));
            let Some(access) = ACCESSES.iter().position(|&word| word == access.trim()) else {
                return Self::ANY;
            };
            let access = ModRef::from_bits_truncate(access as u8);
            match place.trim() {
                "" => effects = Self::everywhere(access),
                "argmem" => effects.arguments = access,
                "inaccessiblemem" => effects.inaccessible = access,
                "target_mem0" | "target_mem1" => effects.inaccessible |= access,
                _ => effects.other |= access,
            }
        }
        effects
    }

    /// What both allow.
    #[inline]
    pub fn intersection(self, other: Self) -> Self {
        Self {
            arguments: self.arguments & other.arguments,
            inaccessible: self.inaccessible & other.inaccessible,
            other: self.other & other.other,
        }
    }

    /// What is done to any memory.
    #[inline]
    pub fn anywhere(self) -> ModRef {
        self.arguments | self.inaccessible | self.other
    }
}

/// What stands between the attribute's parentheses.
impl fmt::Display for MemoryEffects {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |access: ModRef| ACCESSES[access.bits() as usize];
        let mut separator = "";
        if !self.other.is_empty() || *self == Self::NONE {
            out.write_str(word(self.other))?;
            separator = ", ";
        }
        for (place, access) in [("argmem", self.arguments), ("inaccessiblemem", self.inaccessible)]
        {
            if access != self.other {
                write!(out, "{separator}{place}: {}", word(access))?;
                separator = ", ";
            }
        }
        Ok(())
    }
}
