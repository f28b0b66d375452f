//! Arrays that a team declares in its serial code.

use super::array::{Sharing, TeamArray};
use super::replicated::Replication;
use super::state::TeamState;
use super::tags::TeamLocalTags;
use crate::array::Array;
use crate::context::is_on_device;
use crate::gpu::primitives;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// Identifies a team-local array within its kernel.
pub struct TeamLocalId<const ID: u64>;

/// The storage of a team-local array: shared memory on a device, unless each thread has a copy in this
/// struct, as on the host.
pub struct TeamLocal<T, const N: usize, const ID: u64, R>(MaybeUninit<[T; N]>, PhantomData<R>);

/// The value of type `T` that nested repeat expressions make of one `Element`.
pub struct Repeated<Element, T>(Element, PhantomData<T>);

impl<Element> Repeated<Element, Element> {
    /// Returns `element` itself.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(element: Element) -> Self {
        Self(element, PhantomData)
    }
}

impl<Element, T> Repeated<Element, T> {
    /// Returns `[self; N]`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn repeat<const N: usize>(self, _: [(); N]) -> Repeated<Element, [T; N]> {
        Repeated(self.0, PhantomData)
    }
}

impl<T: Copy, const N: usize, const ID: u64, R: Replication<[T; N]>> TeamLocal<T, N, ID, R> {
    /// Returns uninitialized storage for the array `ID`, and its length for [`as_fixed_array`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(_: TeamLocalId<ID>, _: R) -> (Self, [(); N]) {
        (Self(MaybeUninit::uninit(), PhantomData), [(); N])
    }

    /// Initializes the array to `value`, without building that in each thread. Neighboring threads store
    /// neighboring elements, also in an array of rows.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn init_repeated<Element: Copy>(
        &mut self,
        value: Repeated<Element, [T; N]>,
    ) -> TeamArray<Array<'_, T>> {
        let array = self.as_uninit_array();
        let len = size_of::<[T; N]>().checked_div(size_of::<Element>()).unwrap_or(0);
        // SAFETY: the array consists of `len` elements, and only one thread writes each.
        array.write_indices(len, TeamState::begin_initialization, |index| unsafe {
            array.storage.data.cast::<Element>().add(index).write(value.0)
        });
        array
    }

    /// Initializes the array to `values`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn init_from(&mut self, values: [T; N]) -> TeamArray<Array<'_, T>> {
        let mut array = self.as_uninit_array();
        array.copy_from_slice(&values);
        array
    }

    /// Creates the array's tags, for the inner loops whose writes are checked.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn create_tags(&mut self) -> TeamLocalTags {
        TeamLocalTags::new(self.as_uninit_array().storage, ID | 1 << 32)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_uninit_array(&mut self) -> TeamArray<Array<'_, T>> {
        let data = if !R::IS_REPLICATED && is_on_device() {
            // An element may refer to a local variable of the thread that stored it.
            primitives::assert_no_interior_mutability::<T>();
            // An atomic update of a byte reads and writes the whole 32-bit word.
            let bytes = size_of::<[T; N]>().next_multiple_of(4);
            // The alignment lets neighboring elements be loaded together.
            primitives::get_static_shared_memory(ID, bytes, align_of::<T>().max(16)).cast()
        } else {
            self.0.as_mut_ptr().cast()
        };
        let sharing = if R::IS_REPLICATED { Sharing::Replicated } else { Sharing::Team };
        // SAFETY: `data` has space for `N` elements, and stays valid while `self` is borrowed.
        TeamArray::with_sharing(unsafe { Array::new(data, N, None) }, sharing)
    }
}

/// Converts the elements of a team-local array back to its declared type.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn as_fixed_array<T, const N: usize>(elements: &[T], _: [(); N]) -> &[T; N] {
    elements.first_chunk().expect("a team-local array has `N` elements")
}
