//! Struct-of-arrays storage: a slotmap allocates ids, each field is a dense column indexed by
//! slot, and lists are ranges of one pool.
//!
//! Slot 0 is never allocated. It is every id type's `NONE`, and its row holds default values.
//! A removed id's slot is not reused, so a stale operand never names a new node.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

use slotmap::{DefaultKey, Key, KeyData, SlotMap};

/// A typed four-byte slot number.
pub trait Id: Copy + Eq {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Defines an [`Id`] type.
#[macro_export]
macro_rules! define_id {
    ($(#[$doc:meta])* $vis:vis struct $name:ident;) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(pub u32);

        #[allow(dead_code)]
        impl $name {
            pub const NONE: Self = Self(0);

            #[inline]
            pub fn is_none(self) -> bool {
                self.0 == 0
            }

            #[inline]
            pub fn is_some(self) -> bool {
                self.0 != 0
            }

            #[inline]
            pub fn get(self) -> Option<Self> {
                self.is_some().then_some(self)
            }
        }

        impl $crate::store::Id for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(out, "{}#{}", stringify!($name), self.0)
            }
        }
    };
}

/// Defines a store with one column per field, and the row type that is pushed into it.
#[macro_export]
macro_rules! define_store {
    (
        $(#[$doc:meta])*
        $vis:vis struct $name:ident[$id:ty] of $row:ident {
            $($(#[$field_doc:meta])* $field:ident: $ty:ty,)+
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone)]
        $vis struct $name {
            pub slots: $crate::store::Slots<$id>,
            $($(#[$field_doc])* pub $field: $crate::store::Column<$id, $ty>,)+
        }

        #[doc = concat!("One row of [`", stringify!($name), "`].")]
        #[derive(Clone, Default)]
        $vis struct $row {
            $(pub $field: $ty,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    slots: Default::default(),
                    $($field: $crate::store::Column::filled(1, Default::default()),)+
                }
            }
        }

        #[allow(dead_code)]
        impl $name {
            #[inline(always)]
            pub fn push(&mut self, row: $row) -> $id {
                $(self.$field.push(row.$field);)+
                self.slots.allocate()
            }

            #[inline]
            #[allow(clippy::clone_on_copy)]
            pub fn row(&self, id: $id) -> $row {
                $row { $($field: self.$field[id].clone(),)+ }
            }

            /// One more than the highest slot: the length that a side column needs.
            #[inline]
            pub fn bound(&self) -> usize {
                self.slots.bound()
            }

            /// Empties the store and keeps its memory.
            pub fn reset(&mut self) {
                self.slots.reset();
                $(self.$field.truncate(1);)+
            }
        }
    };
}

/// Allocates ids in rising order from 1, and knows which are live.
///
/// A reset keeps the slotmap's keys if all are live, and they are then handed out again.
pub struct Slots<K> {
    keys: SlotMap<DefaultKey, ()>,
    /// The highest slot of `keys`, and the highest that is in use.
    issued: u32,
    last: u32,
    id: PhantomData<K>,
}

impl<K> Default for Slots<K> {
    fn default() -> Self {
        Self { keys: SlotMap::new(), issued: 0, last: 0, id: PhantomData }
    }
}

/// Leaves out the spare keys, which are as many as the largest earlier use needed.
impl<K: Id> Clone for Slots<K> {
    fn clone(&self) -> Self {
        if self.issued == self.last {
            return Self { keys: self.keys.clone(), ..*self };
        }
        let mut copy = Self { keys: SlotMap::with_capacity(self.last as usize), ..Self::default() };
        for id in self.ids() {
            copy.allocate();
            if !self.is_live(id) {
                copy.retire(id);
            }
        }
        copy
    }
}

impl<K: Id> Slots<K> {
    #[inline]
    pub fn allocate(&mut self) -> K {
        if self.last == self.issued {
            self.issue();
        }
        self.last += 1;
        K::from_index(self.last as usize)
    }

    #[inline(never)]
    fn issue(&mut self) {
        self.issued = self.keys.insert(()).data().as_ffi() as u32;
    }

    /// Marks `id` dead without freeing its slot.
    #[inline]
    pub fn retire(&mut self, id: K) {
        self.keys.detach(Self::key(id));
    }

    #[inline]
    pub fn is_live(&self, id: K) -> bool {
        id.index() < self.bound() && self.keys.contains_key(Self::key(id))
    }

    pub fn live_count(&self) -> usize {
        self.keys.len() - (self.issued - self.last) as usize
    }

    #[inline]
    pub fn bound(&self) -> usize {
        self.last as usize + 1
    }

    /// Every id allocated so far, retired ones included.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K> {
        (1..self.bound()).map(K::from_index)
    }

    /// `SlotMap::clear` would visit every slot ever used, and number by history afterwards.
    pub fn reset(&mut self) {
        thread_local!(static EMPTY: SlotMap<DefaultKey, ()> = SlotMap::new());
        if self.keys.len() != self.issued as usize {
            EMPTY.with(|empty| self.keys.clone_from(empty));
            self.issued = 0;
        }
        self.last = 0;
    }

    /// No slot is reused, so every key is of the first generation.
    #[inline]
    fn key(id: K) -> DefaultKey {
        KeyData::from_ffi(1 << 32 | id.index() as u64).into()
    }
}

/// One fact about every id of a store.
#[derive(Clone, Debug)]
pub struct Column<K, T> {
    cells: Vec<T>,
    id: PhantomData<K>,
}

impl<K, T> Default for Column<K, T> {
    fn default() -> Self {
        Self { cells: Vec::new(), id: PhantomData }
    }
}

impl<K: Id, T: Clone> Column<K, T> {
    pub fn filled(bound: usize, value: T) -> Self {
        Self { cells: vec![value; bound], id: PhantomData }
    }

    /// Sets `bound` cells to `value`, keeping the memory.
    #[inline]
    pub fn refill(&mut self, bound: usize, value: T) {
        self.cells.clear();
        self.cells.resize(bound, value);
    }

    /// Catches up with a store that has grown.
    #[inline]
    pub fn grow(&mut self, bound: usize, value: T) {
        if self.cells.len() < bound {
            self.cells.resize(bound, value);
        }
    }
}

impl<K: Id, T> Column<K, T> {
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        self.cells.push(value);
    }

    #[inline]
    pub fn get(&self, id: K) -> Option<&T> {
        self.cells.get(id.index())
    }

    #[inline]
    pub fn truncate(&mut self, bound: usize) {
        self.cells.truncate(bound);
    }

    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.cells
    }

    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.cells
    }
}

impl<K: Id, T> Index<K> for Column<K, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: K) -> &T {
        &self.cells[id.index()]
    }
}

impl<K: Id, T> IndexMut<K> for Column<K, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: K) -> &mut T {
        &mut self.cells[id.index()]
    }
}

/// A range of a [`Pool`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    pub const EMPTY: Self = Self { start: 0, len: 0 };

    #[inline]
    pub fn between(start: usize, end: usize) -> Self {
        Self { start: start as u32, len: (end - start) as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn to_bits(self) -> u64 {
        u64::from(self.len) << 32 | u64::from(self.start)
    }

    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self { start: bits as u32, len: (bits >> 32) as u32 }
    }
}

/// The memory behind many short lists.
#[derive(Clone, Debug)]
pub struct Pool<T> {
    items: Vec<T>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { items: Vec::new() }
    }
}

impl<T: Copy> Pool<T> {
    #[inline(always)]
    pub fn add(&mut self, items: &[T]) -> Span {
        let start = self.mark();
        // Most lists are too short to repay a call of memcpy.
        match *items {
            [] => {}
            [first] => self.items.push(first),
            [first, second] => self.items.extend_from_slice(&[first, second]),
            _ => self.items.extend_from_slice(items),
        }
        self.since(start)
    }

    #[inline]
    pub fn collect(&mut self, items: impl IntoIterator<Item = T>) -> Span {
        let start = self.mark();
        self.items.extend(items);
        self.since(start)
    }

    /// A copy of one of the pool's own lists.
    #[inline]
    pub fn repeat(&mut self, list: Span) -> Span {
        let start = self.mark();
        self.items.extend_from_within(list.range());
        self.since(start)
    }

    /// Starts a list that [`Pool::push`] fills and [`Pool::since`] ends.
    #[inline(always)]
    pub fn mark(&self) -> usize {
        self.items.len()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.items.push(item);
    }

    #[inline(always)]
    pub fn since(&self, mark: usize) -> Span {
        Span::between(mark, self.items.len())
    }

    /// Lengthens a list. One that is not last moves to the pool's end, so add many items at once.
    pub fn extend(&mut self, list: Span, items: &[T]) -> Span {
        if list.range().end != self.items.len() {
            self.items.extend_from_within(list.range());
        }
        self.items.extend_from_slice(items);
        self.since(self.items.len() - items.len() - list.len())
    }

    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.items
    }

    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.items
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }
}

impl<T> Index<Span> for Pool<T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, list: Span) -> &[T] {
        &self.items[list.range()]
    }
}

impl<T> IndexMut<Span> for Pool<T> {
    #[inline(always)]
    fn index_mut(&mut self, list: Span) -> &mut [T] {
        &mut self.items[list.range()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    define_id!(
        struct Item;
    );

    #[test]
    fn slots_count_from_one_and_are_not_reused() {
        let mut slots = Slots::<Item>::default();
        assert_eq!([slots.allocate(), slots.allocate()], [Item(1), Item(2)]);
        slots.retire(Item(1));
        assert!(!slots.is_live(Item(1)) && slots.is_live(Item(2)) && !slots.is_live(Item::NONE));
        assert_eq!(slots.allocate(), Item(3));
        slots.reset();
        assert_eq!([slots.allocate(), slots.allocate()], [Item(1), Item(2)]);
        slots.reset();
        assert_eq!(slots.allocate(), Item(1));
        assert!(slots.is_live(Item(1)) && !slots.is_live(Item(2)) && slots.live_count() == 1);
    }

    #[test]
    fn a_clone_has_no_spare_keys() {
        let mut slots = Slots::<Item>::default();
        (0..100).for_each(|_| _ = slots.allocate());
        slots.reset();
        (0..3).for_each(|_| _ = slots.allocate());
        slots.retire(Item(2));
        let mut copy = slots.clone();
        assert_eq!((copy.issued, copy.live_count()), (3, 2));
        assert_eq!([1, 2, 3].map(|id| copy.is_live(Item(id))), [true, false, true]);
        assert_eq!(copy.allocate(), Item(4));
    }

    #[test]
    fn a_growing_list_leaves_its_neighbour_alone() {
        let mut pool = Pool::default();
        let (first, second) = (pool.add(&[1, 2]), pool.add(&[3]));
        let first = pool.extend(first, &[4]);
        assert_eq!((&pool[first], &pool[second]), (&[1, 2, 4][..], &[3][..]));
    }
}
