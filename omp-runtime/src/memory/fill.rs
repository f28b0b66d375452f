//! Fills host or device memory with copies of one element.

use crate::append_bytes;
use crate::backend::Stream;
use crate::device::Device;
use std::mem::MaybeUninit;

/// The most bytes of a device's fill that are built on the host. The device doubles them.
const MAX_PATTERN_BYTES: usize = 64 << 10;

/// Doubles the first `filled_bytes` at `start`, with `copy`, until `byte_count` bytes are filled.
fn fill_by_doubling(
    start: *mut u8,
    mut filled_bytes: usize,
    byte_count: usize,
    copy: impl Fn(*mut u8, *const u8, usize),
) {
    while filled_bytes < byte_count {
        copy(start.wrapping_add(filled_bytes), start, filled_bytes.min(byte_count - filled_bytes));
        filled_bytes *= 2;
    }
}

/// Fills `byte_count` bytes at `start` with copies of `element`.
///
/// # Safety
/// Those bytes are writable, and `byte_count` is a nonzero multiple of `element.len()`.
pub(super) unsafe fn fill_host(element: &[MaybeUninit<u8>], start: *mut u8, byte_count: usize) {
    // SAFETY: each copy stays within the `byte_count` writable bytes, and reads only earlier ones.
    unsafe {
        start.copy_from_nonoverlapping(element.as_ptr().cast(), element.len());
        fill_by_doubling(start, element.len(), byte_count, |destination, source, length| {
            destination.copy_from_nonoverlapping(source, length)
        });
    }
}

/// Like [`fill_host`], in the memory of `device`.
///
/// # Safety
/// Those bytes are allocated on `device`, and `byte_count` is a nonzero multiple of
/// `element.len()`.
pub(super) unsafe fn fill_device(
    device: &Device,
    element: &[MaybeUninit<u8>],
    start: *mut u8,
    byte_count: usize,
) {
    let mut element_bytes = Vec::new();
    // SAFETY: `element` is readable, and the `byte_count` bytes are allocated.
    unsafe {
        append_bytes(&mut element_bytes, element.as_ptr().cast(), element.len());
        if element_bytes.iter().all(|&byte| byte == 0) {
            return device.backend.write_zeros(start, byte_count);
        }
    }
    let pattern_bytes = byte_count.min(MAX_PATTERN_BYTES.next_multiple_of(element.len()));
    let mut pattern = Vec::<u8>::with_capacity(pattern_bytes);
    // SAFETY: `pattern` has capacity for `pattern_bytes`, which is a whole number of elements, and
    // each copy stays within the `byte_count` allocated bytes.
    unsafe {
        fill_host(element, pattern.as_mut_ptr(), pattern_bytes);
        device.backend.upload(start, pattern.as_ptr(), pattern_bytes);
        fill_by_doubling(start, pattern_bytes, byte_count, |destination, source, length| {
            device.backend.copy(destination, source, length, Stream::Compute)
        });
    }
}
