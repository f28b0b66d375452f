//! Captures that a loop only reads.

use super::{Capture, CaptureRequirements, CaptureView, ReductionHooks, View};
use crate::abi::mapping::{Access, Mapper};
use crate::abi::portable::{Element, Plain, Portable, Repeatable};
use crate::array::elements::Elements;
use crate::array::storage::ArrayStorage;
use crate::array::{Array, Container};
use crate::gpu::primitives;
use crate::iteration::{Axes, Axis, Checked, ExecutionMode, InputVisitor, Point};
use crate::slot::ReadOnly;
use crate::team::Replicated;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// The subset of [`Capture`] that a read-only capture implements.
pub trait Read {
    /// The variable's type after dereferencing.
    type Target: ?Sized;
    /// See [`Capture::State`].
    type State;
    /// See [`Capture::REQUIREMENTS`].
    const REQUIREMENTS: CaptureRequirements = CaptureRequirements::NONE;

    /// See [`Capture::map`].
    fn map(&mut self, _mapper: &mut dyn Mapper, _axes: &Axes) {}

    /// See [`Capture::check_direct_access`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_direct_access(&self, _axis: Axis) -> Checked {
        Checked::Alignment
    }

    /// See [`Capture::visit_inputs`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, _index: usize, _visit: &impl InputVisitor) {}

    /// See [`Capture::begin_thread`].
    fn begin_thread(&self, mode: ExecutionMode) -> Self::State;

    /// Returns the value as the iteration `point` sees it.
    ///
    /// # Safety
    /// The preconditions of [`Capture::get_view`] hold.
    unsafe fn get_target<'v>(
        &'v self,
        state: &'v mut Self::State,
        point: Point,
    ) -> &'v Self::Target;
}

/// Preserves whether a variable is a `T` or a pointer to one, so that the body type-checks as
/// written. See [`CaptureView`] for `Outlives`.
pub trait Indirection<'v, T: ?Sized, Outlives = &'v T> {
    /// The type that the body receives.
    type View;
    /// Wraps `target` in the view type.
    fn make_view(target: &'v T) -> Self::View;
}

/// The variable is the value itself.
#[derive(Clone, Copy)]
pub struct ByValue;

impl<'v, T: ?Sized> Indirection<'v, T> for ByValue {
    type View = &'v ReadOnly<T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn make_view(target: &'v T) -> Self::View {
        // SAFETY: `ReadOnly<T>` is `repr(transparent)` over `T`.
        unsafe { &*(core::ptr::from_ref(target) as *const ReadOnly<T>) }
    }
}

/// The variable is a pointer to the value.
#[derive(Clone, Copy)]
pub struct ByReference;

impl<'v, T: ?Sized> Indirection<'v, T> for ByReference {
    type View = ReadOnly<&'v T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn make_view(target: &'v T) -> Self::View {
        ReadOnly { read_only_without_map_tofrom: target }
    }
}

/// Adapts a [`Read`] to [`Capture`].
pub struct ReadCapture<R, T: ?Sized, I>(R, PhantomData<(I, T)>);

impl<R: Read, I> ReadCapture<R, R::Target, I> {
    /// Wraps `read`. The second argument selects the [`Indirection`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(read: R, _: I) -> Self {
        // A region is moved several times before the launch, and each copy takes stack space.
        const {
            assert!(
                size_of::<R>() <= 64 << 10,
                "a captured value that is not an array is copied, and must not exceed 64 KiB: \
                 use its fields, or capture `std::slice::from_ref` of it"
            );
        }
        Self(read, PhantomData)
    }
}

impl<R: Portable, T: ?Sized, I> Portable for ReadCapture<R, T, I> {}
impl<R: Repeatable, T: ?Sized, I> Repeatable for ReadCapture<R, T, I> {}

impl<'v, R, T: ?Sized, I: Indirection<'v, T>> CaptureView<'v> for ReadCapture<R, T, I> {
    type View = I::View;
}

impl<R: Read, T: ?Sized, I> ReductionHooks<R::State> for ReadCapture<R, T, I> {}

// SAFETY: the views are shared references, and the probes only create a `Read` of `Sync` data.
unsafe impl<R: Read<Target = T>, T: ?Sized, I: for<'v> Indirection<'v, T>> Capture
    for ReadCapture<R, T, I>
{
    type State = R::State;
    type StackStorage = ();
    const REQUIREMENTS: CaptureRequirements = R::REQUIREMENTS;

    fn map(&mut self, mapper: &mut dyn Mapper, axes: &Axes) {
        self.0.map(mapper, axes);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_direct_access(&self, axis: Axis) -> Checked {
        self.0.check_direct_access(axis)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, index: usize, visit: &impl InputVisitor) {
        self.0.visit_inputs(index, visit);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_thread(&self, mode: ExecutionMode, _: *mut ()) -> R::State {
        self.0.begin_thread(mode)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_view<'v>(&'v self, state: &'v mut R::State, point: Point) -> View<'v, Self> {
        // SAFETY: `get_target` has the preconditions of `get_view`, and `state` is from `self.0`.
        I::make_view(unsafe { self.0.get_target(state, point) })
    }
}

/// A value that is copied into the kernel's parameters.
pub struct Value<T>(pub T);

impl<T: Plain> Portable for Value<T> {}
#[diagnostic::do_not_recommend]
impl<T> Repeatable for Value<T> {}

impl<T> Read for Value<T> {
    type Target = T;
    type State = ();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_thread(&self, mode: ExecutionMode) {
        if mode.is_kernel() {
            primitives::assert_no_host_pointers::<T>();
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_target<'v>(&'v self, (): &'v mut (), _: Point) -> &'v T {
        &self.0
    }
}

/// A value that is captured by reference, so the loop must run in the same address space.
pub struct Borrowed<'a, T: ?Sized>(pub(crate) &'a T);

// A plain value is captured as a `Value`. This impl only makes the error name the user's type.
impl<T: Plain> Portable for Borrowed<'_, T> {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized> Repeatable for Borrowed<'_, T> {}

impl<T: ?Sized> Read for Borrowed<'_, T> {
    type Target = T;
    type State = ();

    #[inline(always)]
    fn begin_thread(&self, _: ExecutionMode) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_target<'v>(&'v self, (): &'v mut (), _: Point) -> &'v T {
        self.0
    }
}

/// A value of `USE`: the loop may access any element.
pub const INDEXED_ANYWHERE: u8 = 0;
/// A value of `USE`: the loop accesses `x[i]`, where `i` is the loop variable, and other elements
/// too.
pub const INDEXED_DIRECTLY: u8 = 1;
/// A value of `USE`: the loop accesses only `x[i]`, where `i` is the loop's counter if it has one.
pub const INDEXED_ONLY_DIRECTLY: u8 = 2;
/// Like [`INDEXED_ONLY_DIRECTLY`], but the loop also calls `len` or `is_empty`.
pub const INDEXED_ONLY_DIRECTLY_WITH_LEN: u8 = 3;
/// A flag for [`INDEXED_ANYWHERE`] and [`INDEXED_DIRECTLY`]: the loop does more than index the
/// array and query its size.
pub const USED_WHOLE: u8 = 4;
/// A flag for [`USED_WHOLE`]: the loop may query an ndarray's strides, so a device must keep them.
pub const QUERIES_STRIDES: u8 = 8;
/// A flag: the loop compares addresses, so a short array is not passed by value.
pub const COMPARES_ADDRESSES: u8 = 16;

/// Whether `usage` includes an access `x[i]` by the loop variable.
#[inline(always)]
pub(super) const fn is_direct(usage: u8) -> bool {
    usage & !(USED_WHOLE | QUERIES_STRIDES | COMPARES_ADDRESSES) != INDEXED_ANYWHERE
}

/// The capture of an array that is read. `USE` is one of the `INDEXED_*` constants.
pub struct ArrayRead<'a, C: Container + ?Sized, const USE: u8>(
    pub(crate) Array<'a, C::Item>,
    pub(crate) C::Capacity,
);

impl<'a, C: Container<Item: Sync> + ?Sized, const USE: u8> ArrayRead<'a, C, USE> {
    /// Borrows `container`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(container: &'a C) -> Self {
        Self(container.borrow_array(), container.get_capacity())
    }
}

impl<C: Container<Item: Element> + ?Sized, const USE: u8> Portable for ArrayRead<'_, C, USE> {}
#[diagnostic::do_not_recommend]
impl<C: Container + ?Sized, const USE: u8> Repeatable for ArrayRead<'_, C, USE> {}

impl<'a, C: Container + ?Sized, const USE: u8> Read for ArrayRead<'a, C, USE> {
    type Target = C;
    type State = (Array<'a, C::Item>, MaybeUninit<C::DeviceCopy>);
    const REQUIREMENTS: CaptureRequirements =
        CaptureRequirements::for_array::<C::Item>(is_direct(USE));

    fn map(&mut self, mapper: &mut dyn Mapper, axes: &Axes) {
        let is_iteration_local = axes[0].has_counter
            && (USE == INDEXED_ONLY_DIRECTLY
                || USE == INDEXED_ONLY_DIRECTLY_WITH_LEN && C::HAS_LEN);
        let range =
            if is_iteration_local { self.0.get_indexed_range(axes[0]) } else { 0..self.0.len };
        // SAFETY: the access is read-only, so a shared borrow suffices.
        unsafe { self.0.map(mapper, Access { is_iteration_local, ..Access::read(range) }) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_direct_access(&self, axis: Axis) -> Checked {
        if is_direct(USE) { self.0.check_direct_access(axis) } else { Checked::Alignment }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, index: usize, visit: &impl InputVisitor) {
        if is_direct(USE) {
            self.0.visit_element(index, visit);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_thread(&self, mode: ExecutionMode) -> Self::State {
        // SAFETY: the array is borrowed, and the device pass rejects elements with interior
        // mutability.
        (unsafe { self.0.annotate_access(mode, false) }, MaybeUninit::uninit())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_target<'v>(
        &'v self,
        (array, device_copy): &'v mut Self::State,
        point: Point,
    ) -> &'v C {
        // SAFETY: `check_direct_access` established `point.checked`. The array is mapped, has the
        // container's length, and outlives the view.
        C::as_container(device_copy.write(unsafe {
            C::from_device_array(
                if is_direct(USE) { array.assume_checked(point) } else { *array },
                self.1,
            )
        }))
    }
}

/// The capture of an array that another capture maps. Each iteration creates the shallow copy, so the
/// optimizer removes a `Buffer`'s coherence and write checks even if an inner loop is out of line.
pub struct MappedArrayRead<'a, C: Container + ?Sized>(pub(super) Array<'a, C::Item>, C::Capacity);

impl<'a, C: Container + AsRef<[C::Item]> + ?Sized> MappedArrayRead<'a, C> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(container: &'a C) -> Self {
        Self(container.as_ref().borrow_array(), container.get_capacity())
    }
}

impl<C: Container + ?Sized> Read for MappedArrayRead<'_, C> {
    type Target = C;
    type State = MaybeUninit<C::DeviceCopy>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_thread(&self, _: ExecutionMode) -> Self::State {
        MaybeUninit::uninit()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_target<'v>(&'v self, device_copy: &'v mut Self::State, _: Point) -> &'v C {
        // SAFETY: the array is mapped, has the container's length, and outlives the view.
        C::as_container(device_copy.write(unsafe { C::from_device_array(self.0, self.1) }))
    }
}

type InlineStorage = [u128; 16];

/// The capture of a `[T; N]` that is read. It is passed by value if it is short, and mapped
/// otherwise.
pub struct FixedArrayRead<'a, T, const N: usize, const USE: u8> {
    inline: MaybeUninit<InlineStorage>,
    mapped: ArrayRead<'a, [T; N], USE>,
}

impl<'a, T: Copy, const N: usize, const USE: u8> FixedArrayRead<'a, T, N, USE> {
    const IS_SHORT: bool = size_of::<[T; N]>() <= size_of::<InlineStorage>()
        && align_of::<T>() <= align_of::<InlineStorage>()
        && USE & COMPARES_ADDRESSES == 0;

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(array: &'a [T; N]) -> Self {
        let mut inline = MaybeUninit::<InlineStorage>::uninit();
        if Self::IS_SHORT {
            // SAFETY: `IS_SHORT` guarantees that `inline` has sufficient size and alignment.
            unsafe { inline.as_mut_ptr().cast::<[T; N]>().copy_from_nonoverlapping(array, 1) };
        }
        Self { inline, mapped: ArrayRead(array.borrow_array(), ()) }
    }
}

impl<T: Plain, const N: usize, const USE: u8> Portable for FixedArrayRead<'_, T, N, USE> {}
#[diagnostic::do_not_recommend]
impl<T, const N: usize, const USE: u8> Repeatable for FixedArrayRead<'_, T, N, USE> {}

impl<'a, T: Copy, const N: usize, const USE: u8> Read for FixedArrayRead<'a, T, N, USE> {
    type Target = [T; N];
    type State = <ArrayRead<'a, [T; N], USE> as Read>::State;
    const REQUIREMENTS: CaptureRequirements =
        CaptureRequirements::for_array::<T>(!Self::IS_SHORT && is_direct(USE));

    fn map(&mut self, mapper: &mut dyn Mapper, axes: &Axes) {
        if !Self::IS_SHORT {
            self.mapped.map(mapper, axes);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_direct_access(&self, axis: Axis) -> Checked {
        if Self::IS_SHORT { Checked::Alignment } else { self.mapped.check_direct_access(axis) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_thread(&self, mode: ExecutionMode) -> Self::State {
        self.mapped.begin_thread(mode)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_target<'v>(&'v self, state: &'v mut Self::State, point: Point) -> &'v [T; N] {
        // SAFETY: `new` copied a short array to `inline`. For a long one, `mapped` has the same
        // preconditions as `self`.
        unsafe {
            if Self::IS_SHORT {
                &*self.inline.as_ptr().cast()
            } else {
                self.mapped.get_target(state, point)
            }
        }
    }
}

/// The capture of a value in the same address space. It is copied if it fits in `Storage`, so that
/// it can stay in registers, and borrowed otherwise.
pub struct LocalValue<'a, T, Storage = InlineStorage> {
    inline: MaybeUninit<Storage>,
    borrowed: &'a T,
}

/// A [`LocalValue`] of a team's inner loop. On a GPU, a larger copy could need local memory.
pub type InnerValue<'a, T> = LocalValue<'a, T, [u64; 2]>;

impl<'a, T, Storage> LocalValue<'a, T, Storage> {
    const IS_INLINE: bool =
        size_of::<T>() <= size_of::<Storage>() && align_of::<T>() <= align_of::<Storage>();

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(borrowed: &'a T) -> Self
    where
        T: Replicated,
    {
        let mut inline = MaybeUninit::<Storage>::uninit();
        if Self::IS_INLINE {
            // SAFETY: `IS_INLINE` guarantees that `inline` has sufficient size and alignment. A
            // `Replicated` type is `Copy`.
            unsafe { inline.as_mut_ptr().cast::<T>().write(core::ptr::read(borrowed)) };
        }
        Self { inline, borrowed }
    }
}

impl<T, Storage> Read for LocalValue<'_, T, Storage> {
    type Target = T;
    type State = ();

    #[inline(always)]
    fn begin_thread(&self, _: ExecutionMode) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_target<'v>(&'v self, (): &'v mut (), _: Point) -> &'v T {
        // SAFETY: `new` copied an inline value.
        if Self::IS_INLINE { unsafe { &*self.inline.as_ptr().cast() } } else { self.borrowed }
    }
}

/// The capture of a team's array in an inner loop that only reads it.
pub struct SharedArrayRead<S> {
    pub(crate) storage: S,
    /// An annotation would keep the thread's own copy out of registers.
    pub(crate) is_replicated: bool,
}

impl<S: ArrayStorage> Read for SharedArrayRead<S> {
    type Target = Elements<S>;
    type State = Elements<S>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_thread(&self, _: ExecutionMode) -> Elements<S> {
        if self.is_replicated {
            return Elements(self.storage);
        }
        // SAFETY: the loop has a shared borrow of the team's array.
        Elements(unsafe { self.storage.annotate_inner_reads() })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_target<'v>(&'v self, state: &'v mut Elements<S>, _: Point) -> &'v Elements<S> {
        state
    }
}
