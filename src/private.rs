//! The items that macro expansions refer to, and hooks for this project's tests. This is not public
//! API, and any use that differs from the macros' may be unsound.

pub use omp_device::abi::launch::MAX_THREADS;
pub use omp_device::abi::mapping::Mapper;
pub use omp_device::abi::portable::{require_portable, require_repeatable};
pub use omp_device::algorithm::scan::ScanCapture;
pub use omp_device::array::row_length::RowLength;
pub use omp_device::array::rows::add_row_axis;
pub use omp_device::array::storage::ArrayStorage;
pub use omp_device::capture::atomic::{AtomicCapture, CAPTURED_GROUP, OperandsProbe};
pub use omp_device::capture::deep_copy::SliceField;
pub use omp_device::capture::distributed::DistributedWrite;
pub use omp_device::capture::field::FieldProbe;
pub use omp_device::capture::probe::{
    DerefProbe, InnerProbe, MappedProbe, OuterProbe, require_pointer,
};
pub use omp_device::capture::read::{
    ByValue, COMPARES_ADDRESSES, INDEXED_ANYWHERE, INDEXED_DIRECTLY, INDEXED_ONLY_DIRECTLY,
    INDEXED_ONLY_DIRECTLY_WITH_LEN, QUERIES_STRIDES, ReadCapture, USED_WHOLE,
};
pub use omp_device::capture::signature::Signature;
pub use omp_device::capture::tagged::TaggedWrite;
pub use omp_device::capture::text::StrField;
pub use omp_device::capture::transfer_checks::{IndexProbe, WriteOnlyItem, check_counter};
pub use omp_device::capture::write::{CheckedWrite, UncheckedWrite, assume_no_races};
pub use omp_device::capture::written_struct::WritableStruct;
pub use omp_device::context::SerializedRegionGuard;
pub use omp_device::execute::region::{EndOfIteration, Region};
pub use omp_device::gpu::primitives::is_gpu;
pub use omp_device::iter::nested::MappingProbe;
pub use omp_device::iter::range::IndexOperand;
pub use omp_device::iter::receiver::ReceiverProbe;
pub use omp_device::iter::slice::{IterateElements, Mutable, Shared};
pub use omp_device::iter::space::IterationSpace;
pub use omp_device::iter::{
    IndexedIterator, IntoIndexedIterator, adaptors, item, require_immutable_items,
    require_team_uniform,
};
pub use omp_device::label_array;
pub use omp_device::ownership::tags::BufferVisitor;
pub use omp_device::ownership::tags::TagArray;
pub use omp_device::ownership::{Footprint, NOT_LITERAL, Writes};
pub use omp_device::print::print_once;
pub use omp_device::reduce::combiner::{
    Call, Comparison, InOrder, KeyComparison, Operand, check_combiner_overflow, reject_update,
};
pub use omp_device::reduce::start::{reduce_elements, reduce_value};
pub use omp_device::reduce::{LoopKind, ReductionLoop, operator};
pub use omp_device::schedule::clauses::{BoundProbe, Clauses, InnerLoops, check_clause_minimum};
pub use omp_device::schedule::directive::{Directive, DirectiveInfo, RegionKind};
pub use omp_device::team::barrier_tags::BlockTags;
pub use omp_device::team::tags::{InnerTags, MappedTags};
pub use omp_device::team::{
    InTeamCell, ReducedLocal, Repeated, SerialCode, TeamArray, TeamLocal, TeamLocalId,
    as_fixed_array, require_team_memory,
};
pub use omp_device::typecheck::{
    Inherited, RefProbe, WrapperProbe, has_side_effect_so_put_it_in_a_let_first, require_direct,
    require_inherited, require_iterator, require_moved, require_no_cell, require_no_destructor,
    unreachable_value,
};
pub use omp_runtime::algorithm::append::PushProbe;
pub use omp_runtime::algorithm::scan;
pub use omp_runtime::data::buffer::require_queueable;
pub use omp_runtime::data::target_data::{SwappedVariable, check_device};
pub use omp_runtime::dispatch::{
    confirm_barrier, instantiate_target, run_in_target_block, run_inner_block, run_parallel_for,
    run_target,
};
pub use omp_runtime::host::CallSiteStats;
pub use omp_runtime::image::{count_missing_kernels, list_kernels};
pub use omp_runtime::shared_tags::SharedTags;
pub use omp_runtime::trace::take_transfer_stats;
pub use omp_runtime::{HAS_EMULATOR, keep_image, register_image};

/// The traits whose methods an expansion calls.
pub mod specializations {
    pub use omp_device::specializations::*;
    pub use omp_runtime::algorithm::append::{Appendable as _, ArrayPush as _, OtherPush as _};
    pub use omp_runtime::data::target_data::{
        MapMutClause as _, MapToClause as _, TargetUpdate as _,
    };
}

/// The operand of a generated `atomic` assignment that only checks its indices.
pub struct BoundsCheck;
