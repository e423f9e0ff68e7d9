//! Tables that all threads add to. Their ids depend on timing, so they are compared for equality,
//! and never ordered or emitted.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::Index;
use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;

use crate::define_id;
use crate::hash::hash_of;
use crate::store::Id;

/// Gives equal values one id. Lookups by id take no lock; `NONE` is the default value.
pub struct Interner<K, T> {
    items: boxcar::Vec<T>,
    ids: Mutex<HashTable<u32>>,
    id: PhantomData<K>,
}

impl<K: Id, T: Hash + Eq + Default> Default for Interner<K, T> {
    fn default() -> Self {
        let interner = Self { items: boxcar::Vec::new(), ids: Mutex::default(), id: PhantomData };
        interner.intern(T::default());
        interner
    }
}

impl<K: Id, T: Hash + Eq> Interner<K, T> {
    pub fn intern(&self, value: T) -> K {
        let hash = hash_of(&value);
        let mut ids = self.ids.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = ids.find(hash, |&id| self.items[id as usize] == value) {
            return K::from_index(known as usize);
        }
        let index = self.items.push(value);
        ids.insert_unique(hash, index as u32, |&id| hash_of(&self.items[id as usize]));
        K::from_index(index)
    }

    /// In no fixed order.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|(_, value)| value)
    }
}

impl<K: Id, T> Index<K> for Interner<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: K) -> &T {
        &self.items[id.index()]
    }
}

define_id! {
    /// An interned byte string. `NONE` is the empty one.
    pub struct Name;
}

/// A module's sections, labels, metadata kinds and other short strings.
pub struct Names(Interner<Name, Box<[u8]>>);

macro_rules! well_known_names {
    ($($constant:ident = $text:literal,)+) => {
        /// Numbers the names in order, after the empty one.
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum WellKnown {
            $($constant,)+
        }

        impl Name {
            $(pub const $constant: Self = Self(WellKnown::$constant as u32 + 1);)+
        }

        impl Default for Names {
            fn default() -> Self {
                let names = Self(Interner::default());
                $(assert_eq!(names.intern($text), Name::$constant);)+
                names
            }
        }
    };
}

well_known_names! {
    DBG = b"dbg",
    TBAA = b"tbaa",
    PROF = b"prof",
    LOOP = b"llvm.loop",
    SINGLE_THREAD = b"singlethread",
    ASSIGN_ID = b"DIAssignID",
    RANGE = b"range",
    ALIAS_SCOPE = b"alias.scope",
    NO_ALIAS = b"noalias",
    NON_NULL = b"nonnull",
    NO_UNDEF = b"noundef",
    INVARIANT_LOAD = b"invariant.load",
}

impl Names {
    pub fn intern(&self, text: &[u8]) -> Name {
        self.0.intern(text.into())
    }
}

impl Index<Name> for Names {
    type Output = [u8];

    fn index(&self, name: Name) -> &[u8] {
        &self.0[name]
    }
}
