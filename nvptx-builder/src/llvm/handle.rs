//! The handle types of the C API. The sibling modules define their methods.

use std::ffi::{CString, c_void};
use std::ptr::NonNull;

/// The address space of shared memory.
pub const SHARED_ADDRESS_SPACE: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Type(NonNull<c_void>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(NonNull<c_void>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(NonNull<c_void>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Metadata(NonNull<c_void>);

pub fn to_c_string(text: &str) -> CString {
    CString::new(text).expect("a symbol, a pass pipeline or an LLVM option has no NUL")
}

/// Collects one of LLVM's linked lists, so that the caller may change it while iterating.
pub fn collect_list<T: Copy>(first: Option<T>, next: fn(T) -> Option<T>) -> Vec<T> {
    let (mut items, mut current) = (Vec::new(), first);
    while let Some(item) = current {
        items.push(item);
        current = next(item);
    }
    items
}
