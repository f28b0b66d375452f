//! `Buffer`: an array that stays in the memory where it was last used.

pub mod loan;
mod resize;
mod traits;

use crate::memory::coherence::{CoherenceState, HostMemory};
use crate::memory::to_byte_range;
use crate::trace;
use omp_device::Element;
use omp_device::array::storage::resolve_range;
use omp_device::array::unwrapped::Unwrapped;
use omp_device::array::{Array, Container};
use omp_device::gpu::primitives;
use omp_device::ownership::tags::{ArrayLabel, BufferVisitor, TagCheck};
use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::{Range, RangeBounds};
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::Arc;

/// An array that stays in the memory where it was last used, and is transferred on demand.
///
/// Regions leave a `Buffer` on the device, so a solver can run thousands of them with no
/// transfer. On the host it derefs to `[T]`: a read first downloads what the device wrote, and a
/// write is uploaded before the next region. Indexing moves only the indexed elements, and
/// [`len`](Self::len) moves nothing. Functions take `&Buffer<T>` or `&mut Buffer<T>` to keep the
/// data where it is; passing it as a slice downloads all of it.
///
/// ```
/// # use omp_runtime::data::public as omp;
/// let mut x = omp::Buffer::from(vec![1.0, 2.0, 3.0]);
/// x[0] = 4.0;
/// assert_eq!(x.iter().sum::<f64>(), 9.0);
/// assert_eq!(x.into_vec(), [4.0, 2.0, 3.0]);
/// ```
pub struct Buffer<T> {
    /// The elements of a shallow copy, which a loop sees instead of the buffer itself.
    data: *mut T,
    len: usize,
    /// `None` in a shallow copy.
    coherence: Option<Arc<CoherenceState>>,
    /// The write check of a shallow copy in a struct that a loop writes.
    check: TagCheck,
    element: PhantomData<T>,
}

// SAFETY: it owns its elements as a `Vec` does, and the coherence state has its own lock.
unsafe impl<T: Send> Send for Buffer<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Buffer<T> {}

impl<T> std::panic::UnwindSafe for Buffer<T> {}
impl<T> std::panic::RefUnwindSafe for Buffer<T> {}

impl<T> Buffer<T> {
    /// The number of elements.
    ///
    /// ```
    /// # use omp_runtime::data::public as omp;
    /// assert_eq!(omp::Buffer::from([1, 2, 3]).len(), 3);
    /// ```
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the buffer has no elements.
    ///
    /// ```
    /// # use omp_runtime::data::public as omp;
    /// assert!(omp::Buffer::filled(1.0, 0).is_empty());
    /// ```
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns the array's address, length and handle. It claims no element.
    #[inline(always)]
    fn describe_array(&self) -> Array<'_, T> {
        let coherence = self.coherence.as_ref();
        let handle = coherence.and_then(|state| NonNull::new(Arc::as_ptr(state).cast_mut().cast()));
        // SAFETY: `self` keeps either `data` or the coherence state borrowed.
        unsafe { Array::new(self.data, self.len, handle) }
    }
}

impl<T: Copy> Buffer<T> {
    /// `len` copies of `value`. No memory is allocated on the host or a device until it uses them.
    ///
    /// ```
    /// # use omp_runtime::data::public as omp;
    /// assert_eq!(omp::Buffer::filled(7, 3), [7, 7, 7]);
    /// ```
    #[track_caller]
    pub fn filled(value: T, len: usize) -> Self {
        let mut buffer = Self::from_parts(len, None);
        buffer.fill(value);
        buffer
    }

    /// Sets every element to `value`, with no transfer.
    ///
    /// ```
    /// # use omp_runtime::data::public as omp;
    /// let mut x = omp::Buffer::from([1, 2, 3]);
    /// x.fill(0);
    /// assert_eq!(x, [0, 0, 0]);
    /// ```
    pub fn fill(&mut self, value: T) {
        if self.is_shallow_copy() {
            return self[..].fill(value);
        }
        // SAFETY: `value` has that size, and any byte is a valid `MaybeUninit`.
        let bytes = unsafe {
            std::slice::from_raw_parts((&raw const value).cast::<MaybeUninit<u8>>(), size_of::<T>())
        };
        self.get_coherence().fill(bytes);
    }

    /// Copies the elements of `source`, on the device if they are there.
    ///
    /// ```
    /// # use omp_runtime::data::public as omp;
    /// let mut x = omp::Buffer::filled(0, 3);
    /// x.copy_from(&omp::Buffer::from([1, 2, 3]));
    /// assert_eq!(x, [1, 2, 3]);
    /// ```
    ///
    /// # Panics
    /// If the lengths differ, or the device is out of memory.
    #[track_caller]
    pub fn copy_from(&mut self, source: &Self) {
        assert!(
            self.len == source.len,
            "cannot copy {} elements into a `Buffer` of {}",
            source.len,
            self.len
        );
        if self.is_shallow_copy() {
            return self.copy_from_slice(source);
        }
        trace::set_call_site(Location::caller());
        match &source.coherence {
            Some(source) => match self.get_coherence().copy_from(source) {
                Ok(()) => {}
                Err(error) => {
                    panic!("cannot copy a `Buffer`, because the device is out of memory: {error}")
                }
            },
            None => self.copy_from_slice(source),
        }
    }

    /// As for a slice, but it does not first download the elements that it replaces.
    ///
    /// ```
    /// # use omp_runtime::data::public as omp;
    /// let mut x = omp::Buffer::filled(0, 3);
    /// x.copy_from_slice(&[1, 2, 3]);
    /// assert_eq!(x, [1, 2, 3]);
    /// ```
    ///
    /// # Panics
    /// If the lengths differ.
    #[track_caller]
    pub fn copy_from_slice(&mut self, source: &[T]) {
        self.write(.., source);
    }

    /// Does `self[range].copy_from_slice(source)`, but does not first download the range.
    ///
    /// ```
    /// # use omp_runtime::data::public as omp;
    /// let mut x = omp::Buffer::filled(0, 4);
    /// x.write(1..3, &[5, 6]);
    /// assert_eq!(x, [0, 5, 6, 0]);
    /// ```
    ///
    /// # Panics
    /// If the range is out of bounds, or is not as long as `source`.
    #[track_caller]
    pub fn write(&mut self, range: impl RangeBounds<usize>, source: &[T]) {
        let range = resolve_range(range, self.len);
        assert!(
            range.len() == source.len(),
            "cannot copy {} elements over {} of a `Buffer`",
            source.len(),
            range.len()
        );
        if self.is_shallow_copy() {
            return self[range].copy_from_slice(source);
        }
        trace::set_call_site(Location::caller());
        // SAFETY: `range` is in bounds and as long as `source`, and `self` is borrowed exclusively.
        unsafe {
            self.get_coherence()
                .overwrite_on_host(to_byte_range(range, size_of::<T>()), source.as_ptr().cast())
        };
    }
}

impl<T> Buffer<T> {
    #[track_caller]
    pub(crate) fn from_parts(len: usize, host: Option<HostMemory>) -> Self {
        const {
            assert!(
                !std::mem::needs_drop::<T>(),
                "a `Buffer` cannot hold elements that have a destructor"
            )
        };
        let Ok(layout) = Layout::array::<T>(len) else {
            panic!("a `Buffer` of {len} elements is too large")
        };
        let coherence = Some(Arc::new(CoherenceState::new(layout, host, 0)));
        Self {
            data: NonNull::dangling().as_ptr(),
            len,
            coherence,
            check: TagCheck::NONE,
            element: PhantomData,
        }
    }

    /// The elements, on the host. A buffer that was made from a `Vec` gives that one back.
    ///
    /// ```
    /// # use omp_runtime::data::public as omp;
    /// let x: Vec<u32> = omp::Buffer::filled(7, 2).into_vec();
    /// assert_eq!(x, [7, 7]);
    /// ```
    #[track_caller]
    pub fn into_vec(self) -> Vec<T> {
        self.acquire_elements(0..self.len, false);
        match self.get_coherence().take_host_memory() {
            Some(HostMemory { start, owned_bytes: Some(bytes) }) => {
                let capacity = bytes.checked_div(size_of::<T>()).unwrap_or(self.len);
                // SAFETY: the allocation is a `Vec`'s or laid out as one, and all its elements are
                // valid.
                unsafe { Vec::from_raw_parts(start.cast(), self.len, capacity) }
            }
            // SAFETY: `self` is consumed, and its elements have no destructor.
            _ => self.iter().map(|element| unsafe { std::ptr::read(element) }).collect(),
        }
    }

    /// Whether this is a region's view of a buffer that it has captured.
    #[inline(always)]
    fn is_shallow_copy(&self) -> bool {
        primitives::is_gpu() || self.coherence.is_none()
    }

    /// Returns the coherence state, which a shallow copy lacks.
    pub(crate) fn get_coherence(&self) -> &Arc<CoherenceState> {
        self.coherence.as_ref().expect("a region cannot move a `Buffer` that it has captured")
    }

    /// Returns the array in the caller's memory, with `elements` valid. `is_write` invalidates them
    /// elsewhere.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(super) fn acquire_elements(&self, elements: Range<usize>, is_write: bool) -> Array<'_, T> {
        let data = match &self.coherence {
            Some(coherence) if !primitives::is_gpu() => match coherence
                .try_acquire_on_host(is_write)
            {
                Some(start) => start.cast(),
                None => acquire_bytes(coherence, to_byte_range(elements, size_of::<T>()), is_write)
                    .cast(),
            },
            _ => {
                self.check.check_buffer_access(self.data, elements, is_write);
                self.data
            }
        };
        // SAFETY: the memory is allocated for every element, and callers access only `elements`.
        unsafe { Array::new(data, self.len, None) }
    }
}

#[cold]
#[track_caller]
fn acquire_bytes(coherence: &CoherenceState, bytes: Range<usize>, is_write: bool) -> *mut u8 {
    trace::set_call_site(Location::caller());
    coherence.acquire_on_host(bytes, is_write)
}

impl<T> From<Vec<T>> for Buffer<T> {
    /// Takes over the vector's memory, with no copy.
    fn from(vec: Vec<T>) -> Self {
        let mut vec = ManuallyDrop::new(vec);
        let owned_bytes = Some(vec.capacity() * size_of::<T>());
        Self::from_parts(
            vec.len(),
            Some(HostMemory { start: vec.as_mut_ptr().cast(), owned_bytes }),
        )
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> Unwrapped for Buffer<T> {}

// SAFETY: the coherence state locates the elements, and a shallow copy has none to drop.
#[doc(hidden)]
unsafe impl<T: Element> Container for Buffer<T> {
    type Item = T;
    type DeviceCopy = ManuallyDrop<Self>;
    type Capacity = ();
    const HAS_LEN: bool = true;

    #[inline(always)]
    fn borrow_array(&self) -> Array<'_, T> {
        self.check.check_buffer_access(self.data, 0..self.len, false);
        self.describe_array()
    }

    #[inline(always)]
    fn borrow_array_mut(&mut self) -> Array<'_, T> {
        self.check.check_buffer_access(self.data, 0..self.len, true);
        self.describe_array()
    }

    #[inline(always)]
    fn get_capacity(&self) {}

    #[inline(always)]
    unsafe fn from_device_array(array: Array<'_, T>, (): ()) -> Self::DeviceCopy {
        ManuallyDrop::new(Self {
            data: array.as_mut_ptr(),
            len: array.as_raw_slice().len(),
            coherence: None,
            check: TagCheck::NONE,
            element: PhantomData,
        })
    }

    #[inline(always)]
    fn as_container(copy: &Self::DeviceCopy) -> &Self {
        copy
    }
}

omp_device::impl_replace_storage!(
    Buffer<T>,
    const HAS_CHECKED_WRITES: bool = true;,
    #[inline(always)]
    fn visit_buffer(&mut self, label: &'static ArrayLabel, visitor: &mut impl BufferVisitor) {
        visitor(label, self.describe_array().to_raw(), &mut self.check);
    }
);

#[doc(hidden)]
impl<T: Element> omp_device::capture::deep_copy::FlatStorage for Buffer<T> {}

/// An array that a `nowait` loop can write.
#[diagnostic::on_unimplemented(
    message = "a `nowait` loop cannot write a `{Self}`",
    note = "it must be an `omp::Buffer`, or be named by an enclosing `target_data`"
)]
pub trait Queueable {}

#[diagnostic::do_not_recommend]
#[doc(hidden)]
impl<T> Queueable for Buffer<T> {}

/// Rejects an array that the host could read before a queued loop has written it.
#[inline(always)]
pub fn require_queueable(_: &(impl Queueable + ?Sized)) {}

omp_device::impl_jagged_row!(Buffer<T>);
