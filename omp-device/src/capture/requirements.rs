//! What the scheduler must know of a loop's captures.

/// The properties of a loop's captures that determine its tuning and launch configuration.
#[derive(Clone, Copy, Debug)]
pub struct CaptureRequirements {
    /// The size of the largest element that the loop variable indexes directly.
    pub element_bytes: usize,
    /// The total size of those elements in one iteration.
    pub iteration_bytes: usize,
    /// The total size of a thread's scalar accumulators.
    pub scalar_reduction_bytes: usize,
    /// The largest element size among reduced arrays, or 0 if there are none.
    pub array_reduction_element_bytes: usize,
    /// Whether the loop has any reduction.
    pub has_reduction: bool,
    /// Whether the loop has `atomic` updates, which a launch may accumulate as a reduction.
    pub has_atomics: bool,
    /// Whether the loop writes an array under a partition.
    pub has_partitioned_writes: bool,
    /// Whether it writes one with no check, so that a thread's iterations may share an element.
    pub has_unchecked_writes: bool,
    /// Whether the loop claims tags.
    pub has_tags: bool,
    /// Whether an inner loop needs tags for the arrays that the region writes.
    pub has_inner_tags: bool,
    /// The total size of the arrays that a team declares and only reduces, if its teams are flexible.
    pub reduced_local_bytes: usize,
    /// Whether one of those is too large for each thread to have a copy.
    pub has_shared_locals: bool,
    /// Whether `distribute_parallel_for` loops write an array, whose partition the launch records.
    pub has_distributed_writes: bool,
    /// The size of one copy of each array in shared memory. Only a launch sets it.
    pub shared_copy_bytes: usize,
}

impl CaptureRequirements {
    /// The requirements of a capture that does not affect scheduling.
    pub const NONE: Self = Self {
        element_bytes: 0,
        iteration_bytes: 0,
        scalar_reduction_bytes: 0,
        array_reduction_element_bytes: 0,
        has_reduction: false,
        has_atomics: false,
        has_partitioned_writes: false,
        has_unchecked_writes: false,
        has_tags: false,
        has_inner_tags: false,
        reduced_local_bytes: 0,
        has_shared_locals: false,
        has_distributed_writes: false,
        shared_copy_bytes: 0,
    };

    /// Returns the requirements of an array of `T`, which the loop variable may index `directly`.
    pub const fn for_array<T>(directly: bool) -> Self {
        Self::for_element_size(if directly { size_of::<T>() } else { 0 })
    }

    /// Returns the requirements of an array from which each iteration takes one element of size
    /// `bytes`.
    pub const fn for_element_size(bytes: usize) -> Self {
        Self { element_bytes: bytes, iteration_bytes: bytes, ..Self::NONE }
    }

    /// Whether the loop may write arrays, and no iteration accesses an element that another one writes.
    pub const fn has_independent_writes(self) -> bool {
        (self.has_partitioned_writes || !self.has_reduction)
            && !(self.has_unchecked_writes || self.has_atomics)
            && self.array_reduction_element_bytes == 0
    }

    /// Returns the requirements of a loop that has both captures.
    pub const fn union(self, other: Self) -> Self {
        const fn max(a: usize, b: usize) -> usize {
            if a > b { a } else { b }
        }
        Self {
            element_bytes: max(self.element_bytes, other.element_bytes),
            iteration_bytes: self.iteration_bytes + other.iteration_bytes,
            scalar_reduction_bytes: self.scalar_reduction_bytes + other.scalar_reduction_bytes,
            array_reduction_element_bytes: max(
                self.array_reduction_element_bytes,
                other.array_reduction_element_bytes,
            ),
            has_reduction: self.has_reduction || other.has_reduction,
            has_atomics: self.has_atomics || other.has_atomics,
            has_partitioned_writes: self.has_partitioned_writes || other.has_partitioned_writes,
            has_unchecked_writes: self.has_unchecked_writes || other.has_unchecked_writes,
            has_tags: self.has_tags || other.has_tags,
            has_inner_tags: self.has_inner_tags || other.has_inner_tags,
            reduced_local_bytes: self.reduced_local_bytes + other.reduced_local_bytes,
            has_shared_locals: self.has_shared_locals || other.has_shared_locals,
            has_distributed_writes: self.has_distributed_writes || other.has_distributed_writes,
            shared_copy_bytes: self.shared_copy_bytes + other.shared_copy_bytes,
        }
    }
}
