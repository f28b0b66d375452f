//! The interface of a group of cooperating threads, and of the values that it reduces.

use crate::strided;

/// A partial result of a reduction.
pub trait Combine: Copy {
    /// Combines two partial results. The operation must be associative and commutative.
    fn combine(self, other: Self) -> Self;

    /// Whether [`Self::combine`] is safe to call on arbitrary bits, because it runs no user code.
    ///
    /// A thread that panics exits, and its peers then receive an undefined value from it. If this
    /// returns `false`, a collective checks for exited threads before it combines anything.
    fn accepts_any_bit_pattern() -> bool;
}

impl Combine for () {
    #[inline(always)]
    fn combine(self, (): Self) {}

    #[inline(always)]
    fn accepts_any_bit_pattern() -> bool {
        true
    }
}

impl<A: Combine, B: Combine> Combine for (A, B) {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn combine(self, other: Self) -> Self {
        (self.0.combine(other.0), self.1.combine(other.1))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn accepts_any_bit_pattern() -> bool {
        A::accepts_any_bit_pattern() && B::accepts_any_bit_pattern()
    }
}

/// The threads that reduce into one array element: every `thread_stride`th rank of a group.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// The index of the element that the calling thread reduces into.
    pub index: usize,
    /// The distance between the ranks of one column, which is also the number of columns.
    pub thread_stride: u32,
    /// The number of threads in each column.
    pub thread_count: u32,
}

/// A group of threads that can synchronize and exchange values, as in CUDA's cooperative groups.
///
/// Barriers, broadcasts and reductions are collective: every thread of the group must reach the same
/// call. The order in which a reduction combines values depends only on the group's dimensions, so
/// floating-point results are reproducible.
pub(crate) trait Scope: Copy {
    /// Returns the calling thread's index in the group, in `0..self.get_size()`.
    fn get_rank(self) -> u32;

    /// Returns the number of threads in the group.
    fn get_size(self) -> u32;

    /// Returns the group's index in the grid, in `0..self.get_group_count()`.
    fn get_group_index(self) -> u32;

    /// Returns the number of such groups in the grid.
    fn get_group_count(self) -> u32;

    /// A barrier that orders the group's earlier memory accesses before its later ones. The caller
    /// exits if a thread of the group has panicked.
    fn sync(self);

    /// Reduces `value` across the group, and returns the result on every thread. It is also a
    /// barrier like [`Self::sync`], unless `P` has size 0.
    fn all_reduce<P: Combine>(self, value: P) -> P;

    /// Whether the calling thread has rank 0.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_leader(self) -> bool {
        self.get_rank() == 0
    }

    /// Distributes `0..len` cyclically over the group, and returns the calling thread's indices.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn distribute_indices(self, len: usize) -> impl Iterator<Item = usize> {
        strided(self.get_rank() as usize, len, self.get_size() as usize)
    }
}
