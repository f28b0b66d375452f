//! Relaxed atomic updates of any type: by a native instruction, by compare-and-swap, or under a
//! lock.

use super::{get_header, primitives};
use crate::abi::launch::LOCK_COUNT;
use crate::number::{self, Number, from_bits, to_bits};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// Evaluates `$body` with `$atomic` bound to the atomic integer at `$pointer` that has the size of
/// `$T`.
macro_rules! as_integer {
    ($T:ty, $pointer:expr, |$atomic:ident| $body:expr) => {
        as_integer!($T, $pointer, $atomic, $body, AtomicU8 AtomicU16 AtomicU32; AtomicU64)
    };
    ($T:ty, $pointer:expr, $atomic:ident, $body:expr, $($Narrow:ident)*; $Widest:ident) => {
        $(if const { size_of::<$T>() == size_of::<$Narrow>() } {
            let $atomic = $Narrow::from_ptr($pointer.cast());
            $body
        } else)* {
            let $atomic = $Widest::from_ptr($pointer.cast());
            $body
        }
    };
}

/// Whether the hardware has compare-and-swap for `T`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_lock_free<T: 'static>() -> bool {
    number::get_kind::<T>().is_some() && size_of::<T>() <= 8 && align_of::<T>() == size_of::<T>()
}

/// Repeats `attempt` with exponential backoff until it returns `Some`. Without backoff, thousands
/// of threads contending for one lock make almost no progress.
#[cfg_attr(not(debug_assertions), inline(always))]
fn retry_with_backoff<R>(attempt: impl Fn() -> Option<R>) -> R {
    // A sleep stalls the whole warp, which may include the lock's holder, so it must stay short.
    const MAX_SLEEP_NANOSECONDS: u32 = 16_000;
    let mut nanoseconds = 64u32;
    loop {
        let outcome = attempt();
        // The successful thread also passes here. Otherwise its unlock could be deferred until the
        // warp reconverges after the loop.
        primitives::sleep_nanoseconds(if outcome.is_some() { 0 } else { nanoseconds });
        if let Some(outcome) = outcome {
            return outcome;
        }
        nanoseconds = (nanoseconds + nanoseconds / 4).min(MAX_SLEEP_NANOSECONDS);
    }
}

/// A pointer to a value that threads update concurrently.
#[derive(Clone, Copy)]
pub(crate) struct Atomic<T>(*mut T);

impl<T: Copy + 'static> Atomic<T> {
    /// # Safety
    /// `value` stays valid and aligned, and every concurrent access to it is through an `Atomic`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn new(value: *mut T) -> Self {
        Self(value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn load(self) -> T {
        // SAFETY: the pointer is valid and only accessed atomically (see `new`). A lock-free `T` is
        // a primitive with the integer's size and alignment.
        unsafe {
            if is_lock_free::<T>() {
                return from_bits(as_integer!(T, self.0, |atomic| atomic.load(Relaxed).into()));
            }
            retry_with_backoff(|| self.try_read()).0
        }
    }

    /// Replaces the value with `change(value)`, and returns the previous value. `change` may run
    /// more than once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn update(self, change: impl Fn(T) -> T) -> T {
        // SAFETY: the pointer is valid and only accessed atomically (see `new`). A lock-free `T` is
        // a primitive, and any other is written with its lock held.
        unsafe {
            if is_lock_free::<T>() {
                return as_integer!(T, self.0, |atomic| {
                    let (Ok(old) | Err(old)) = atomic.fetch_update(Relaxed, Relaxed, |old| {
                        Some(to_bits(change(from_bits(old.into()))) as _).filter(|&new| new != old)
                    });
                    from_bits(old.into())
                });
            }
            // `change` runs outside the lock, because a thread that panics in it would never
            // unlock.
            retry_with_backoff(|| {
                let (old, version) = self.try_read()?;
                let new = change(old);
                self.try_lock(version).then(|| {
                    self.0.write(new);
                    self.get_lock().store(version.wrapping_add(2), Release);
                    old
                })
            })
        }
    }

    /// Adds `term` with wrapping and returns the previous value, or returns `None` if `T` has no
    /// atomic integer add.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add_integer(self, term: T) -> Option<T> {
        // SAFETY: the pointer is valid and only accessed atomically (see `new`), and `T` is an
        // integer.
        (number::is_integer::<T>() && is_lock_free::<T>()).then(|| unsafe {
            from_bits(as_integer!(T, self.0, |atomic| atomic
                .fetch_add(to_bits(term) as _, Relaxed)
                .into()))
        })
    }

    /// Adds `term` with wrapping and returns `true`, if `T` is a 64-bit integer on a GPU. Shared memory has
    /// no such instruction, so this adds each half, and a concurrent read could miss the carry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add_halves(self, term: T) -> bool {
        if !number::is_integer::<T>() || size_of::<T>() != 8 || !primitives::is_gpu() {
            return false;
        }
        // SAFETY: the value is two little-endian words, which are only accessed atomically.
        // Shared memory also serializes these with the 64-bit addition of a nested loop.
        let ([low, high], term) =
            unsafe { (&*self.0.cast::<[AtomicU32; 2]>(), to_bits(term) as u64) };
        let (_, has_carry) = low.fetch_add(term as u32, Relaxed).overflowing_add(term as u32);
        if let high_term @ 1.. = ((term >> 32) as u32).wrapping_add(has_carry.into()) {
            high.fetch_add(high_term, Relaxed);
        }
        true
    }

    /// Adds `term` and returns `true`, if `T` is a float and a native atomic add gives the IEEE
    /// result.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add_float(self, term: T) -> bool {
        if Self::has_native_float_add() && size_of::<T>() == 4 {
            // SAFETY: `T` is `f32`, which has no padding.
            let magnitude = f32::from_bits(unsafe { to_bits(term) } as u32).abs();
            // In global memory the instruction flushes subnormals. With a term this large, a
            // subnormal operand cannot affect the sum, and the sum cannot be subnormal.
            let is_exact = (magnitude >= 1e-30) | primitives::is_in_shared_memory(self.0.cast());
            return is_exact && self.add_float_natively(term);
        }
        self.add_float_natively(term)
    }

    /// Like [`Self::add_float`], but flushes subnormal `f32` values outside shared memory.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add_float_natively(self, term: T) -> bool {
        if !Self::has_native_float_add() {
            return false;
        }
        // SAFETY: this is a GPU, `T` is `f32` or `f64`, and the pointer is only accessed
        // atomically.
        unsafe {
            match size_of::<T>() {
                8 => {
                    primitives::atomic_add_f64(self.0.cast(), f64::from_bits(to_bits(term) as u64))
                }
                _ => {
                    primitives::atomic_add_f32(self.0.cast(), f32::from_bits(to_bits(term) as u32))
                }
            }
        }
        true
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_native_float_add() -> bool {
        number::get_kind::<T>() == Some(Number::Float) && primitives::is_gpu()
    }

    /// Returns the lock that guards the value. It holds a version number, whose lowest bit is set
    /// while it is locked.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_lock<'a>(self) -> &'a AtomicU32 {
        static ON_CPU: [AtomicU32; LOCK_COUNT] = [const { AtomicU32::new(0) }; LOCK_COUNT];
        let index = self.0.addr() / size_of::<T>().max(1) % LOCK_COUNT;
        if primitives::is_gpu() {
            // SAFETY: the device's table has `LOCK_COUNT` entries and is never freed.
            return unsafe { &*get_header().locks.add(index) };
        }
        &ON_CPU[index]
    }

    /// Acquires the lock if it is free and its version is still `version`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_lock(self, version: u32) -> bool {
        self.get_lock().compare_exchange(version, version | 1, Acquire, Relaxed).is_ok()
    }

    /// Returns the value and its lock's version, or `None` if the lock is held.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_read(self) -> Option<(T, u32)> {
        let version = self.get_lock().load(Relaxed);
        (version & 1 == 0 && self.try_lock(version)).then(|| {
            // SAFETY: the pointer is valid (see `new`), and this thread holds the lock.
            let value = unsafe { self.0.read() };
            self.get_lock().store(version, Release);
            (value, version)
        })
    }
}
