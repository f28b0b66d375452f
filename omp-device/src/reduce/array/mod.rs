//! Element-wise reduction of an array.
//!
//! An update passes through up to three levels. The array's length and element type select each.
//!
//! | level | accumulator | used for |
//! |---|---|---|
//! | thread | one register | column reductions |
//! | | a private copy, in shared memory or on the stack | non-integer arrays up to 1 KiB |
//! | block | a copy in global memory, which the last block reduces | the same, for a fixed order; types that need a lock, up to 64 KiB |
//! | | copies in shared memory, updated atomically | types that need no lock, if they fit |
//! | grid | the array itself, updated atomically | all other cases |
//!
//! In a team of several blocks, each block has its own copies, as if it were a team. A region that
//! reduces an array has no teams smaller than a block. A small array that a team declares is instead
//! [replicated](crate::team::ReducedLocal) in its threads.

mod capture;
mod extremum;
mod replicated;
mod section;
mod team;
mod total;
mod view;

pub(crate) use capture::PRIVATE_BYTES;
pub(crate) use total::check_carries;
pub use total::{ArrayTotal, AsReducedArray, WithoutRows};
