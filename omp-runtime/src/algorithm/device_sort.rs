//! Allocates a sort's scratch memory, and launches its kernels.
//!
//! Each function allocates all memory before its first launch, and waits for its last.

// Each unsafe operation passes memory of the sequence, with the lengths and the grids that the
// kernels describe.
#![allow(unsafe_op_in_unsafe_fn)]

use crate::launch::sequence::{Sequence, SetupError};
use omp_device::Plain;
use omp_device::algorithm::kernel::Kernel;
use omp_device::algorithm::sort::Columns;
use omp_device::algorithm::sort::gather::GatherValues;
use omp_device::algorithm::sort::key::{Comparator, KeySource};
use omp_device::algorithm::sort::merge::{
    FindSplits, Handle, MAX_STAGED_ROW_BYTES, MergeTiles, RowIndex, SortTiles, Step,
    THREADS_PER_SPLIT,
};
use omp_device::algorithm::sort::radix::{
    COUNTED_KEYS_PER_THREAD, CountDigits, MAX_VALUE_BYTES, RADIX, RadixPass, RadixState,
};
use omp_device::algorithm::sort::rank::{self, RankSort};
use omp_device::array::Array;
use std::marker::PhantomData;

/// The number of blocks of [`CountDigits`] for each multiprocessor, at most.
const COUNTING_BLOCKS_PER_MULTIPROCESSOR: usize = 4;

fn allocate_columns<K, V>(
    sequence: &mut Sequence<'_>,
    len: usize,
) -> Result<Columns<K, V>, SetupError> {
    Ok(Columns { keys: sequence.allocate_array(len)?, values: sequence.allocate_array(len)? })
}

/// Copies `len` rows, and waits for that.
unsafe fn copy_columns<K, V>(
    sequence: &mut Sequence<'_>,
    destination: Columns<K, V>,
    source: Columns<K, V>,
    len: usize,
) {
    sequence.copy_array(destination.keys, source.keys, len);
    sequence.copy_array(destination.values, source.values, len);
    sequence.wait_for_kernels();
}

/// Sorts by primitive keys.
///
/// # Safety
/// The arrays are borrowed exclusively, and have the same nonzero length. `K` is primitive, and
/// there are `keys` unless `S` computes them.
pub(super) unsafe fn sort_by_bits<'a, K: Plain, V: Plain, S: KeySource<K, V>>(
    sequence: &mut Sequence<'a>,
    keys: Option<Array<'a, K>>,
    values: Array<'a, V>,
    source: S,
) -> Result<(), SetupError> {
    let len = values.to_raw().len;
    let keys = match keys {
        Some(keys) => sequence.map_array(keys)?,
        None => sequence.allocate_array(len)?,
    };
    let data = Columns { keys, values: sequence.map_array(values)? };
    let tile_count = len.div_ceil(rank::TILE_LEN);
    if tile_count > sequence.device.backend.get_multiprocessor_count() as usize {
        if const { S::IS_COMPUTED } {
            return sort_by_radix::<_, _, _, true>(sequence, data, len, source);
        }
        return sort_by_radix::<_, _, _, false>(sequence, data, len, source);
    }
    let kernel = sequence.load_kernel()?;
    let sorted_tiles = sequence.allocate_array(tile_count * rank::TILE_LEN)?;
    let status = sequence.reserve_status_slots(tile_count)?;
    let params = RankSort { data, len, source, sorted_tiles, status };
    sequence.launch_kernel(&kernel, tile_count, params, true);
    sequence.wait_for_kernels();
    Ok(())
}

unsafe fn sort_by_radix<K: Plain, V: Plain, S: KeySource<K, V>, const CALLS_USER_CODE: bool>(
    sequence: &mut Sequence<'_>,
    data: Columns<K, V>,
    len: usize,
    source: S,
) -> Result<(), SetupError> {
    if const { size_of::<V>() <= MAX_VALUE_BYTES } {
        let sorted = run_radix_passes::<_, _, _, _, CALLS_USER_CODE>(
            sequence,
            data,
            data.values,
            len,
            source,
        )?;
        if size_of::<K>() > 1 {
            sequence.wait_for_kernels();
        } else if !CALLS_USER_CODE || sequence.wait_for_kernels() {
            copy_columns(sequence, data, sorted, len);
        }
        Ok(())
    } else {
        sort_indices_and_gather::<_, _, _, CALLS_USER_CODE>(sequence, data, len, source)
    }
}

unsafe fn sort_indices_and_gather<
    K: Plain,
    V: Plain,
    S: KeySource<K, V>,
    const CALLS_USER_CODE: bool,
>(
    sequence: &mut Sequence<'_>,
    data: Columns<K, V>,
    len: usize,
    source: S,
) -> Result<(), SetupError> {
    let kernel = sequence.load_kernel()?;
    let (indices, copy) = (sequence.allocate_array(len)?, sequence.allocate_array(len)?);
    let sorted =
        run_radix_passes::<_, _, usize, _, CALLS_USER_CODE>(sequence, data, indices, len, source)?;
    if size_of::<K>() == 1 && !S::IS_COMPUTED {
        sequence.copy_array(data.keys, sorted.keys, len);
    }
    sequence.copy_array(copy, data.values, len);
    let params =
        GatherValues { source: copy, destination: data.values, indices: sorted.values, len };
    sequence.launch_kernel(&kernel, params.count_blocks(), params, true);
    sequence.wait_for_kernels();
    Ok(())
}

/// Sorts the keys of `data` together with `moved`, which is its values or receives their indices.
/// Returns where the result will be.
unsafe fn run_radix_passes<
    K: Plain,
    V: Plain,
    M: Plain,
    S: KeySource<K, V>,
    const CALLS_USER_CODE: bool,
>(
    sequence: &mut Sequence<'_>,
    data: Columns<K, V>,
    moved: *mut M,
    len: usize,
    source: S,
) -> Result<Columns<K, M>, SetupError> {
    let (count_kernel, pass_kernel) = (sequence.load_kernel()?, sequence.load_kernel()?);
    let tile_count = len.div_ceil(RadixPass::<K, M, CALLS_USER_CODE>::TILE_LEN);
    let word_count = size_of::<RadixState>() / 8 + tile_count * RADIX;
    let state = sequence.allocate_array::<u64>(word_count)?.cast::<RadixState>();
    let columns = [Columns { keys: data.keys, values: moved }, allocate_columns(sequence, len)?];

    let backend = sequence.device.backend;
    backend.write_zeros(state.cast(), 8 * word_count);
    let block_count = len
        .div_ceil(CountDigits::<K, V, S>::BLOCK_SIZE as usize * COUNTED_KEYS_PER_THREAD)
        .min(COUNTING_BLOCKS_PER_MULTIPROCESSOR * backend.get_multiprocessor_count() as usize);
    let params = CountDigits { data, len, source, indices: moved.cast(), state };
    sequence.launch_kernel(&count_kernel, block_count, params, false);
    for pass in 0..size_of::<K>() as u32 {
        let params = RadixPass::<K, M, CALLS_USER_CODE> { columns, len, pass, state };
        let is_last =
            size_of::<V>() <= MAX_VALUE_BYTES && pass > 0 && pass + 1 == size_of::<K>() as u32;
        sequence.launch_kernel(&pass_kernel, tile_count, params, is_last);
    }
    Ok(columns[size_of::<K>() % 2])
}

/// Sorts by `order`.
///
/// # Safety
/// The arrays are borrowed exclusively, and have the same nonzero length.
pub(super) unsafe fn sort_by_merging<'a, K: Plain, V: Plain, F>(
    sequence: &mut Sequence<'a>,
    keys: Array<'a, K>,
    values: Array<'a, V>,
    order: F,
) -> Result<(), SetupError>
where
    F: Comparator<K>,
{
    let len = keys.to_raw().len;
    let data = Columns { keys: sequence.map_array(keys)?, values: sequence.map_array(values)? };
    if const { size_of::<(K, V)>() <= MAX_STAGED_ROW_BYTES } {
        run_merge_steps::<K, V, F, (K, V)>(sequence, data, len, order)
    } else {
        run_merge_steps::<K, V, F, RowIndex>(sequence, data, len, order)
    }
}

unsafe fn run_merge_steps<K: Plain, V: Plain, F: Comparator<K>, H: Handle<K, V>>(
    sequence: &mut Sequence<'_>,
    data: Columns<K, V>,
    len: usize,
    order: F,
) -> Result<(), SetupError> {
    let tile_count = len.div_ceil(H::TILE_LEN);
    let pass_count = tile_count.next_power_of_two().ilog2();
    let tile_kernel = sequence.load_kernel()?;
    let pass_kernels = match pass_count {
        0 => None,
        _ => Some((sequence.load_kernel()?, sequence.load_kernel()?)),
    };
    // Sorting the tiles in place, or not, lets the last pass end in `data`.
    let starts_in_place = H::IS_COPY && pass_count.is_multiple_of(2);
    let scratch = allocate_columns(sequence, if H::IS_COPY && pass_count == 0 { 0 } else { len })?;
    let is_in_data = |step_count: u32| step_count == 0 || (step_count % 2 == 1) == starts_in_place;
    let locate_rows = |step_count| if is_in_data(step_count) { data } else { scratch };
    let (splits, progress) = (sequence.allocate_array(tile_count)?, sequence.allocate_array(1)?);
    let make_step = |step_count: u32| Step {
        source: locate_rows(step_count),
        destination: locate_rows(step_count + 1),
        len,
        order,
        pass: step_count.saturating_sub(1),
        splits,
        progress,
        handle: PhantomData::<H>,
    };

    sequence.launch_kernel(&tile_kernel, tile_count, SortTiles(make_step(0)), pass_count == 0);
    if let Some((split_kernel, merge_kernel)) = pass_kernels {
        let block_count = (tile_count * THREADS_PER_SPLIT)
            .div_ceil(FindSplits::<Step<K, V, F, H>>::BLOCK_SIZE as usize);
        for step in (1..=pass_count).map(make_step) {
            sequence.launch_kernel(&split_kernel, block_count, FindSplits(step), false);
            sequence.launch_kernel(
                &merge_kernel,
                tile_count,
                MergeTiles(step),
                step.pass + 1 == pass_count,
            );
        }
    }
    let mut step_count = pass_count + 1;
    if !sequence.wait_for_kernels() {
        sequence.device.backend.download((&raw mut step_count).cast(), progress.cast(), 4);
    }
    if !is_in_data(step_count) {
        copy_columns(sequence, data, scratch, len);
    }
    Ok(())
}
