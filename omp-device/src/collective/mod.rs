//! Collective operations, layered as in CUB: [`thread`], [`warp`], [`block`], [`grid`].
//!
//! A [`Team`] is part of a warp, a block or a [group of blocks](block_group), as the launch chose.
//! Values may have any size.

pub(crate) mod block;
pub(crate) mod block_group;
pub(crate) mod grid;
pub(crate) mod thread;
pub(crate) mod warp;
pub(crate) mod words;

mod scope;
mod team;

pub(crate) use scope::Scope;
pub use scope::{Column, Combine};
pub(crate) use team::Team;
