//! Iterators over the chunks and windows of a slice.

use super::{Iter, Mutability};
use crate::abi::mapping::Mapper;
use crate::abi::portable::{Element, Portable};
use crate::iter::{IndexedIterator, IterationIndex};
use crate::iteration::{ExecutionMode, InputVisitor};
use crate::ownership::PartitionHash;
use core::marker::PhantomData;
use core::ops::Range;
use core::ptr::{NonNull, slice_from_raw_parts_mut};

/// Where a kernel finds the size of a chunk.
pub trait ChunkSize {
    /// Returns `stored_size`, as a constant if it is one.
    fn get_size(stored_size: usize) -> usize;
}

/// The size is in the kernel's parameter.
pub struct RunTimeSize;

/// The size is the result of a closure of type `F`. A const parameter could not be `T::SIZE`.
pub struct ConstantSize<F>(PhantomData<F>);

impl ChunkSize for RunTimeSize {
    #[inline(always)]
    fn get_size(stored_size: usize) -> usize {
        stored_size
    }
}

impl<F: Fn() -> usize + Copy> ChunkSize for ConstantSize<F> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_size(stored_size: usize) -> usize {
        // A name that the macro took for a constant may be a variable, which the closure captures.
        if size_of::<F>() > 0 {
            return stored_size;
        }
        // SAFETY: `F` has no size and is `Copy`, and `with_constant_size` has received a value of it.
        unsafe { NonNull::<F>::dangling().as_ref()() }
    }
}

impl<'a, T: 'a, L: Mutability<'a, T>> Iter<'a, T, L> {
    /// Like `slice::chunks` and `slice::chunks_mut`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn chunks(self, size: usize) -> Chunks<'a, T, L, false> {
        assert!(size != 0, "chunk size must be non-zero");
        Chunks {
            elements: self,
            size,
            count: self.count().div_ceil(size as u64),
            size_source: PhantomData,
        }
    }

    /// Like `slice::chunks_exact` and `slice::chunks_exact_mut`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn chunks_exact(self, size: usize) -> Chunks<'a, T, L, true> {
        assert!(size != 0, "chunk size must be non-zero");
        Chunks { elements: self, size, count: self.count() / size as u64, size_source: PhantomData }
    }
}

impl<'a, T: 'a, L: Mutability<'a, T, Ref<T> = &'a T>> Iter<'a, T, L> {
    /// Like `slice::windows`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn windows(self, size: usize) -> Chunks<'a, T, L, true, true> {
        assert!(size != 0, "window size must be non-zero");
        Chunks {
            elements: self,
            size,
            size_source: PhantomData,
            count: self.count().saturating_sub(size as u64 - 1),
        }
    }
}

/// Subslices of `size` elements that are adjacent or, if `WINDOWS`, start one element apart. Unless `EXACT`,
/// the last may be shorter.
pub struct Chunks<'a, T, L, const EXACT: bool, const WINDOWS: bool = false, N = RunTimeSize> {
    elements: Iter<'a, T, L>,
    size: usize,
    count: u64,
    size_source: PhantomData<fn() -> N>,
}

impl<T, L, const EXACT: bool, const WINDOWS: bool, N: ChunkSize> Clone
    for Chunks<'_, T, L, EXACT, WINDOWS, N>
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, L, const EXACT: bool, const WINDOWS: bool, N: ChunkSize> Copy
    for Chunks<'_, T, L, EXACT, WINDOWS, N>
{
}

impl<'a, T: 'a, L: Mutability<'a, T>, const EXACT: bool, const WINDOWS: bool, N: ChunkSize>
    Chunks<'a, T, L, EXACT, WINDOWS, N>
{
    /// Makes the size a constant in the kernel. `get_size` evaluates its expression again.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn with_constant_size<F: Fn() -> usize + Copy>(
        self,
        get_size: F,
    ) -> Chunks<'a, T, L, EXACT, WINDOWS, ConstantSize<F>> {
        let Self { elements, size, count, .. } = self;
        assert!(get_size() == size, "two evaluations of the chunk size differ");
        Chunks { elements, size, count, size_source: PhantomData }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_stride(&self) -> u64 {
        if WINDOWS { 1 } else { N::get_size(self.size) as u64 }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_chunk_ptr(&self, index: IterationIndex) -> *mut [T] {
        let size = N::get_size(self.size);
        let start = index.to_linear().wrapping_mul(self.get_stride());
        let len = if EXACT { size } else { size.min((self.elements.count() - start) as usize) };
        let first = if WINDOWS { index } else { IterationIndex::new(start) };
        slice_from_raw_parts_mut(self.elements.get_element_ptr(first), len)
    }
}

impl<T: Element, L, const EXACT: bool, const WINDOWS: bool, N: ChunkSize> Portable
    for Chunks<'_, T, L, EXACT, WINDOWS, N>
{
}

// SAFETY: chunks are disjoint, and windows, which overlap, are only shared references.
unsafe impl<'a, T: 'a, L: Mutability<'a, T>, const EXACT: bool, const WINDOWS: bool, N: ChunkSize>
    IndexedIterator for Chunks<'a, T, L, EXACT, WINDOWS, N>
{
    type Item = L::Ref<[T]>;
    type TeamItem = L::TeamSlice;
    const HAS_COUNTER: bool = false;
    const CONSECUTIVE: bool = WINDOWS;
    const ELEMENT_BYTES: usize = if WINDOWS { size_of::<T>() } else { 0 };

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count(&self) -> u64 {
        self.count
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn narrow(&mut self, Range { start, end }: Range<u64>) {
        self.count = end - start;
        if let Some(last) = end.checked_sub(1).filter(|_| self.count > 0) {
            let end = (last * self.get_stride()).saturating_add(self.size as u64);
            self.elements.narrow(start * self.get_stride()..end.min(self.elements.count()));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_coordinate(&self, index: IterationIndex) -> i64 {
        index.to_linear() as i64
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_aligned(&self, head: u64, width: u64) -> bool {
        !WINDOWS || self.elements.is_aligned(head, width)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, index: IterationIndex, visit: &impl InputVisitor) {
        self.elements.visit_inputs(index, visit);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn claim_partition(&self, partition: PartitionHash) {
        self.elements.claim_partition(partition.append([self.size as u64, self.get_stride()]));
    }

    fn map(&mut self, mapper: &mut dyn Mapper) {
        self.narrow(0..self.count);
        self.elements.map(mapper);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn annotate_access(self, mode: ExecutionMode) -> Self {
        Self { elements: self.elements.annotate_access(mode), ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_item(&self, index: IterationIndex) -> Self::Item {
        // SAFETY: the array is mapped, chunk `index` is in bounds, and its item is produced only
        // once.
        unsafe { L::make_ref(self.get_chunk_ptr(index)) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_team_item(&self, index: IterationIndex) -> Self::TeamItem {
        // SAFETY: the array is mapped, chunk `index` is in bounds, and only one team produces its
        // item.
        unsafe { L::make_team_slice(self.get_chunk_ptr(index)) }
    }
}
