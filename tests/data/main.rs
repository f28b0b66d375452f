//! Data placement and transfers, settings, and devices that are missing or out of memory.

#[path = "../common/mod.rs"]
mod common;

mod array_buffers;
mod backlog;
mod buffers;
mod child;
mod deep_copy;
mod devices;
mod drivers;
mod elements;
mod helpers;
mod info;
mod loans;
mod metadata;
mod ndarray_views;
mod ndarrays;
mod pipeline;
mod printing;
mod queues;
mod random;
mod reproducibility;
mod settings;
mod streaming;
mod stress;
mod target_data;
mod transfers;
