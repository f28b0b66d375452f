//! Captures for `#[omp::atomic]` and for std's atomic types.

use super::atomic_copies::BlockCopies;
use super::read::{MappedArrayRead, Read};
use super::write::UncheckedWrite;
use super::{Capture, CaptureRequirements, CaptureView, ReductionHooks, SharedArray, View};
use crate::abi::mapping::Mapper;
use crate::abi::portable::{Plain, Portable};
use crate::array::elements::impl_size_methods;
use crate::array::storage::{ArrayStorage, AsArrayStorage, CheckedIndex, ResolvedIndex};
use crate::array::unwrapped::Unwrapped;
use crate::array::{Array, Container};
use crate::gpu::atomic::Atomic;
use crate::gpu::atomic_fields::{FieldOperations, try_update_fields};
use crate::gpu::primitives;
use crate::iteration::{Axes, ExecutionMode, Point};
use crate::number::{apply_wrapping, get_neutral};
use crate::slot::Slot;
use crate::specialize;
use crate::team::state::{TeamState, update_state};
use crate::team::{InTeamMemory, broadcast_from_leader, is_leader};
use crate::typecheck::unreachable_value;
use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::sync::atomic;

/// Names the atomic updates of one variable. `NAME` is a hash of the variable's name, and so is the
/// same in an inner loop that captures it again.
struct Group<const NAME: u64>;

/// The `NAME` of a variable that has an `atomic(capture)`. That statement needs the whole, current
/// value, so no update of the variable is split into fields or privatized.
pub const CAPTURED_GROUP: u64 = 0;

/// The capture of an array that the loop only updates with `#[omp::atomic]`.
pub struct AtomicCapture<S: ArrayStorage, const NAME: u64> {
    array: UncheckedWrite<S>,
    copies: BlockCopies<S::Item>,
}

impl<S: ArrayStorage<Item: Plain>, const NAME: u64> AtomicCapture<S, NAME> {
    /// Captures `storage`, which must be borrowed exclusively.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(storage: S) -> Self {
        Self { array: UncheckedWrite::new(storage), copies: BlockCopies::NONE }
    }

    /// Returns the layout of the array, if a block can privatize it.
    fn get_copy_layout(&self) -> Option<Layout> {
        self.array
            .0
            .get_contiguous_data()
            .filter(|_| align_of::<S::Item>() >= 4 && NAME != CAPTURED_GROUP)?;
        Layout::array::<S::Item>(self.array.0.count()).ok().filter(|layout| layout.size() > 0)
    }

    /// Returns the operations to accumulate, if a loop in `mode` updates the block's copies.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_privatized_operations(&self, mode: ExecutionMode) -> Option<FieldOperations> {
        if mode != ExecutionMode::League || const { NAME == CAPTURED_GROUP } {
            return None;
        }
        FieldOperations::for_group::<Group<NAME>, S::Item>().filter(|_| !self.copies.is_empty())
    }
}

impl<S: ArrayStorage<Item: Plain>, const NAME: u64> Portable for AtomicCapture<S, NAME> {}

impl<S: ArrayStorage, const NAME: u64> CaptureView<'_> for AtomicCapture<S, NAME> {
    type View = Slot<AtomicElements<S, NAME>>;
}

impl<S: ArrayStorage<Item: Plain>, const NAME: u64> ReductionHooks<AtomicElements<S, NAME>>
    for AtomicCapture<S, NAME>
{
    fn visit_shared_arrays(&self, visit: &mut dyn FnMut(SharedArray)) {
        if let Some(layout) = self.get_copy_layout() {
            visit(SharedArray::Atomic(layout.size()));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_thread(&self, state: AtomicElements<S, NAME>, mode: ExecutionMode) {
        if let Some(operations) = self.get_privatized_operations(mode)
            && let Some(data) = state.storage.get_contiguous_data()
        {
            // SAFETY: every thread of the block is here, and `begin_thread` initialized the copies.
            unsafe { self.copies.merge_into(data, state.storage.count(), operations) };
        }
    }
}

// SAFETY: the view allows only atomic accesses.
unsafe impl<S: ArrayStorage<Item: Plain>, const NAME: u64> Capture for AtomicCapture<S, NAME> {
    type State = AtomicElements<S, NAME>;
    type StackStorage = ();
    const REQUIREMENTS: CaptureRequirements =
        CaptureRequirements { has_atomics: true, ..CaptureRequirements::NONE };

    fn map(&mut self, mapper: &mut dyn Mapper, axes: &Axes) {
        self.array.map(mapper, axes);
        if let (Some(allocator), Some(layout)) = (mapper.get_allocator(), self.get_copy_layout()) {
            self.copies = BlockCopies::new(allocator.reserve_atomic_copies(layout));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_thread(&self, mode: ExecutionMode, stack_storage: *mut ()) -> Self::State {
        // SAFETY: the wrapped capture has the same preconditions, and is mapped with `self`.
        let storage = unsafe { self.array.begin_thread(mode, stack_storage) };
        self.copies.declare_launch_flag();
        let Some(operations) = self.get_privatized_operations(mode) else {
            return AtomicElements { storage, copies: BlockCopies::NONE };
        };
        // SAFETY: `map` reserved the copies, and in a kernel every thread of the block calls this.
        unsafe { self.copies.initialize(storage.count(), operations) };
        AtomicElements { storage, copies: self.copies }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_view<'v>(&'v self, state: &'v mut Self::State, _: Point) -> View<'v, Self> {
        Slot { variable: AtomicElements { storage: state.storage, copies: state.copies } }
    }
}

/// The body's view of an [`AtomicCapture`].
pub struct AtomicElements<S: ArrayStorage, const NAME: u64> {
    storage: S,
    /// The copies that receive the updates instead of `storage`, if there are any.
    copies: BlockCopies<S::Item>,
}

impl_size_methods!(AtomicElements, storage, NAME);

impl<S: ArrayStorage<Item: Plain>, const NAME: u64> AtomicElements<S, NAME> {
    /// Returns the element at `index`, or panics if that is out of bounds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn element_at<Idx>(&self, index: Idx) -> AtomicElement<S::Item, NAME>
    where
        S: CheckedIndex<Idx, Output = <S as ArrayStorage>::Item>,
    {
        let ResolvedIndex { pointer, elements } = self.storage.resolve_index(index, true);
        AtomicElement {
            pointer,
            index: elements.start,
            copies: self.copies,
            is_enabled: true,
            is_in_serial_code: false,
        }
    }
}

#[diagnostic::do_not_recommend]
impl<S: ArrayStorage, const NAME: u64> InTeamMemory for AtomicElements<S, NAME> {}

// With `AsArrayStorage`, lets a team's inner loop capture the array again.
#[diagnostic::do_not_recommend]
impl<S: ArrayStorage, const NAME: u64> Unwrapped for AtomicElements<S, NAME> {}

impl<S: ArrayStorage, const NAME: u64> AsArrayStorage for AtomicElements<S, NAME> {
    type Storage<'a>
        = S
    where
        S: 'a;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_array_for_omp(&self) -> S {
        self.storage
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_mut_array_for_omp(&mut self) -> S {
        self.storage
    }
}

/// The probe for whether both operand types of a compound assignment are primitives, for which
/// Rust evaluates the right operand first.
pub struct OperandsProbe<'a, Left, Right>(pub &'a Option<(Left, Right)>);

/// A type with built-in compound assignment operators.
pub trait Primitive {}

macro_rules! impl_primitive {
    ($($type:ty)*) => { $(impl Primitive for $type {})* };
}
impl_primitive!(bool f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

specialize!(PrimitiveOperands: [L: Primitive, R: Primitive] &OperandsProbe<'_, L, R>,
    omp_are_primitive(self) -> bool { true });
specialize!(OverloadedOperands: [L, R] OperandsProbe<'_, L, R>,
    omp_are_primitive(self) -> bool { false });

/// The target of one `#[omp::atomic]` statement. Each method takes the statement as a closure,
/// which it may run more than once on a copy of the value.
pub struct AtomicElement<T, const NAME: u64> {
    /// An element in bounds, which during the loop is only accessed through this type.
    pointer: *mut T,
    index: usize,
    copies: BlockCopies<T>,
    is_enabled: bool,
    is_in_serial_code: bool,
}

impl<T: Plain, const NAME: u64> AtomicElement<T, NAME> {
    /// Disables the update on all threads but the leader, so that serial code performs it once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn only_on_leader(self) -> Self {
        update_state(TeamState::begin_writes);
        Self { is_enabled: is_leader(), is_in_serial_code: true, ..self }
    }

    /// Gives code that is only type-checked a value of the element's type.
    pub fn to_unreachable_slot(self) -> Slot<T> {
        unreachable_value()
    }

    /// Applies `statement` atomically.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn update(self, statement: impl Fn(&mut Slot<T>)) {
        if let Some(target) = self.update_by_fields(&statement) {
            target.update(|value| apply_statement(&statement, value));
        }
    }

    /// Applies `p += v`, or `p -= v` if `subtract`, with a native atomic add if `T` has one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(self, subtract: bool, statement: impl Fn(&mut Slot<T>)) {
        let Some(target) = self.update_by_fields(&statement) else { return };
        // Applying the statement to a neutral value yields its addend, whatever the type of `v`.
        if let Some(neutral) = get_neutral::<T>(subtract) {
            let after = apply_statement(&statement, neutral);
            if target.add_float(after) {
                return;
            }
            let term = apply_wrapping(after, neutral, u128::wrapping_sub);
            if let Some(before) = term.and_then(|term| target.add_integer(term)) {
                // With overflow checks enabled, this panics if the atomic add wrapped.
                apply_statement(&statement, before);
                return;
            }
        }
        target.update(|value| apply_statement(&statement, value));
    }

    /// Applies `statement` atomically, and returns the value after it if `is_after`, or else before
    /// it. `subtract` is set if [`Self::add`] accepts the statement.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn capture(
        self,
        is_after: bool,
        subtract: Option<bool>,
        statement: impl Fn(&mut Slot<T>),
    ) -> Slot<T> {
        const { assert!(NAME == CAPTURED_GROUP) };
        let is_in_serial_code = self.is_in_serial_code;
        let before = self.update_by_fields(&statement).map(|target| {
            let neutral = subtract.and_then(get_neutral::<T>);
            let term = neutral.and_then(|neutral| {
                apply_wrapping(apply_statement(&statement, neutral), neutral, u128::wrapping_sub)
            });
            term.and_then(|term| target.add_integer(term))
                .unwrap_or_else(|| target.update(|value| apply_statement(&statement, value)))
        });
        let before = if is_in_serial_code { broadcast_from_leader(before) } else { before };
        let before = before.expect("one thread has applied the statement");
        // With overflow checks enabled, this also panics if the atomic add wrapped.
        let after = apply_statement(&statement, before);
        Slot { variable: if is_after { after } else { before } }
    }

    /// Applies `statement` if the device pass can split it. Returns the element if the caller must
    /// still update it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn update_by_fields(self, statement: &impl Fn(&mut Slot<T>)) -> Option<Atomic<T>> {
        if !self.is_enabled {
            return None;
        }
        if const { NAME == CAPTURED_GROUP } {
            // SAFETY: `pointer` is in bounds, and every update of the array uses an `Atomic`.
            return Some(unsafe { Atomic::new(self.pointer) });
        }
        let update = |value: &mut T| statement(Slot::from_mut(value));
        // SAFETY: `pointer` and `index` are in bounds, and every update of the array comes here.
        // There are copies only if the pass splits all those updates.
        unsafe {
            if !self.copies.is_empty() {
                let copy = self.copies.get_element(self.index, primitives::get_thread_index());
                try_update_fields::<Group<NAME>, _, _>(copy, &update);
                primitives::prevent_branch_merging();
                return None;
            }
            let is_updated = try_update_fields::<Group<NAME>, _, _>(self.pointer, &update);
            (!is_updated).then(|| Atomic::new(self.pointer))
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn apply_statement<T>(statement: &impl Fn(&mut Slot<T>), variable: T) -> T {
    let mut value = Slot { variable };
    statement(&mut value);
    value.variable
}

/// One of std's atomic integers, or `AtomicBool`.
pub trait StdAtomic: Sync + 'static {}

macro_rules! std_atomics {
    ($($Atomic:ident)*) => { $(impl StdAtomic for atomic::$Atomic {})* };
}
std_atomics!(AtomicBool AtomicU8 AtomicU16 AtomicU32 AtomicU64 AtomicUsize);
std_atomics!(AtomicI8 AtomicI16 AtomicI32 AtomicI64 AtomicIsize);

/// Points `array`, whose elements are std's atomics, at a device copy. Does nothing on the host.
fn map_atomics<T>(array: &mut Array<'_, T>, mapper: &mut dyn Mapper) {
    if let Some(device) = mapper.get_allocator() {
        // SAFETY: both callers require `T: StdAtomic`, and `array` holds its borrow until the loop
        // ends.
        array.data = unsafe { device.map_atomics(array.to_raw()) }.cast();
    }
}

/// The capture of an array of std's atomics.
pub struct StdAtomics<'a, C: Container + ?Sized>(pub(crate) MappedArrayRead<'a, C>);

impl<C: Container<Item: StdAtomic> + ?Sized> Portable for StdAtomics<'_, C> {}

impl<C: Container<Item: StdAtomic> + ?Sized> Read for StdAtomics<'_, C> {
    type Target = C;
    type State = MaybeUninit<C::DeviceCopy>;

    fn map(&mut self, mapper: &mut dyn Mapper, _: &Axes) {
        map_atomics(&mut self.0.0, mapper);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_thread(&self, mode: ExecutionMode) -> Self::State {
        self.0.begin_thread(mode)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_target<'v>(&'v self, state: &'v mut Self::State, point: Point) -> &'v C {
        // SAFETY: the wrapped capture has the same preconditions, and `state` is its state.
        unsafe { self.0.get_target(state, point) }
    }
}

/// The capture of a single std atomic.
pub struct SingleStdAtomic<'a, T>(pub(crate) Array<'a, T>);

impl<T: StdAtomic> Portable for SingleStdAtomic<'_, T> {}

impl<T: StdAtomic> Read for SingleStdAtomic<'_, T> {
    type Target = T;
    type State = ();

    fn map(&mut self, mapper: &mut dyn Mapper, _: &Axes) {
        map_atomics(&mut self.0, mapper);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_thread(&self, _: ExecutionMode) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_target<'v>(&'v self, (): &'v mut (), _: Point) -> &'v T {
        // SAFETY: the array is mapped and has one element.
        unsafe { &*self.0.data }
    }
}
