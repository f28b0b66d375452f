; The GPU's definitions of the primitives. A function named "as:PATH" replaces the one with that
; path and the same signature; here `primitives` stands for the module that the caller names.
;
; `declare_kernel`, `is_gpu`, `assert_no_host_pointers` and `assert_no_interior_mutability` have no
; code: the pass reads them and removes them.

; Markers, which stay opaque until a later pass lowers them.
declare ptr @nvptx.kernel_params() memory(none) nounwind willreturn speculatable
declare ptr @nvptx.get_team_state() memory(none) nounwind willreturn
declare void @nvptx.set_team_state(ptr) convergent nounwind
declare void @nvptx.barrier() convergent nounwind
declare void @nvptx.unchecked_barrier() convergent nounwind
declare i32 @nvptx.count_arrivals(i1) convergent nounwind
declare i1 @nvptx.has_counted_arrivals() memory(none) nounwind willreturn speculatable
declare ptr @nvptx.static_shared_memory(i64, i64, i64) memory(none) nounwind willreturn nomerge
declare ptr addrspace(1) @nvptx.read_only(ptr addrspace(1)) memory(none) nounwind willreturn speculatable nomerge
declare ptr addrspace(1) @nvptx.no_alias(ptr addrspace(1)) memory(none) nounwind willreturn speculatable nomerge
declare ptr @nvptx.no_alias_in_loop(ptr, i1) memory(none) nounwind willreturn speculatable nomerge
declare align 16 ptr @nvptx.aligned(ptr) memory(none) nounwind willreturn speculatable
declare i1 @nvptx.split_update(ptr, i64, i64, i1, ptr, ptr, ptr, ptr) nounwind nomerge
declare i64 @nvptx.field_operations(ptr, i64) memory(none) nounwind willreturn nomerge
declare i64 @nvptx.assume_below(i64, i64) memory(none) nounwind willreturn nomerge
declare i1 @nvptx.is_body_large() memory(none) nounwind willreturn speculatable
declare i1 @nvptx.is_guaranteed(i1) memory(none) nounwind willreturn nomerge
declare i64 @nvptx.tile_extent(i32) memory(none) nounwind willreturn speculatable nomerge
declare i64 @nvptx.tile_offset(i32) memory(inaccessiblemem: readwrite) nounwind willreturn nomerge
declare i8 @nvptx.needs_claim(ptr, i64, i64, i32, i1, i1) memory(inaccessiblemem: readwrite) nounwind willreturn nomerge
declare void @nvptx.prefetch(ptr) memory(inaccessiblemem: readwrite) nounwind willreturn
declare void @nvptx.prevent_load_sinking() memory(inaccessiblemem: readwrite) nounwind willreturn
declare void @nvptx.declare_launch_flag(ptr) memory(inaccessiblemem: readwrite) nounwind willreturn nomerge
declare void @nvptx.declare_checked_buffers()
declare i1 @nvptx.has_checked_buffers()
declare void @nvptx.declare_context_query()
declare void @nvptx.iteration_boundary() nounwind willreturn nosync nomerge
declare void @nvptx.begin_tile() nounwind willreturn nomerge
declare void @nvptx.end_tile() nounwind willreturn nomerge

@dynamic_shared_memory = external addrspace(3) global [0 x i8], align 128
@nesting_states = internal addrspace(3) global [1024 x i32] undef

define ptr @"as:primitives::get_kernel_params"() {
  %params = call ptr @nvptx.kernel_params()
  ret ptr %params
}

define i32 @"as:primitives::get_thread_index"() {
  %thread_index = call range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %thread_index
}

define i32 @"as:primitives::get_block_size"() {
  %block_size = call range(i32 32, 1025) i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  ret i32 %block_size
}

define i32 @"as:primitives::get_block_index"() {
  %block_index = call range(i32 0, 2147483647) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  ret i32 %block_index
}

define i32 @"as:primitives::get_grid_size"() {
  %grid_size = call range(i32 1, -2147483648) i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  ret i32 %grid_size
}

define void @"as:primitives::sync_threads"() convergent {
  call void @nvptx.barrier()
  ret void
}

define void @"as:primitives::sync_threads_unchecked"() convergent {
  call void @nvptx.unchecked_barrier()
  ret void
}

define i32 @"as:primitives::count_arrivals"(i1 %is_counted) convergent {
  %count = call i32 @nvptx.count_arrivals(i1 %is_counted)
  ret i32 %count
}

define i1 @"as:primitives::has_counted_arrivals"() {
  %has_counted_arrivals = call i1 @nvptx.has_counted_arrivals()
  ret i1 %has_counted_arrivals
}

define void @"as:primitives::sync_lanes"(i32 %lane_mask) convergent {
  call void asm sideeffect "bar.warp.sync $0;", "r,~{memory}"(i32 %lane_mask) convergent nounwind
  ret void
}

define i32 @"as:primitives::shuffle_word"(i32 %lane_mask, i32 %word, i32 %source_lane) convergent {
  %frozen = freeze i32 %word ; it may be padding
  %received = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %lane_mask, i32 %frozen, i32 %source_lane, i32 31)
  ret i32 %received
}

define i32 @"as:primitives::shuffle_word_xor"(i32 %lane_mask, i32 %word, i32 %distance) convergent {
  %frozen = freeze i32 %word
  %received = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 %lane_mask, i32 %frozen, i32 %distance, i32 31)
  ret i32 %received
}

; Returns those of `lanes` that agree with the caller on the `bit` of `word`. In this form, ptxas
; extracts the predicates of several bits with one instruction.
define internal i32 @match_bit(i32 %word, i32 %bit, i32 %lanes) alwaysinline convergent {
  %ballot = call i32 asm sideeffect "{ .reg .pred %is_set; .reg .b32 %bits; and.b32 %bits, $1, $2; setp.ne.u32 %is_set, %bits, 0; vote.sync.ballot.b32 $0, %is_set, -1; @!%is_set not.b32 $0, $0; }", "=r,r,r"(i32 %word, i32 %bit) convergent nounwind
  %result = and i32 %lanes, %ballot
  ret i32 %result
}

; The time of PTX's `match.any` grows with the number of distinct values. Each half of the byte has
; its own register, because ptxas can fail to allocate all seven predicates at once.
define i32 @"as:primitives::match_byte"(i32 %word) convergent {
  %high = lshr i32 %word, 4
  %lanes0 = call i32 @match_bit(i32 %word, i32 1, i32 -1)
  %lanes1 = call i32 @match_bit(i32 %word, i32 2, i32 %lanes0)
  %lanes2 = call i32 @match_bit(i32 %word, i32 4, i32 %lanes1)
  %lanes3 = call i32 @match_bit(i32 %word, i32 8, i32 %lanes2)
  %lanes4 = call i32 @match_bit(i32 %high, i32 1, i32 %lanes3)
  %lanes5 = call i32 @match_bit(i32 %high, i32 2, i32 %lanes4)
  %lanes6 = call i32 @match_bit(i32 %high, i32 4, i32 %lanes5)
  %lanes7 = call i32 @match_bit(i32 %high, i32 8, i32 %lanes6)
  ret i32 %lanes7
}

define i32 @"as:primitives::ballot"(i1 %predicate) convergent {
  %lanes = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %predicate)
  ret i32 %lanes
}

define i1 @"as:primitives::is_warp_converged"() convergent {
  %active_lanes = call i32 asm sideeffect "activemask.b32 $0;", "=r"() convergent nounwind
  %is_converged = icmp eq i32 %active_lanes, -1
  ret i1 %is_converged
}

; A thread that has exited does not vote.
define void @"as:primitives::exit_if_lane_exited"(i32 %lane_mask) convergent {
  call void asm sideeffect "{ .reg .pred %is_complete; .reg .b32 %ballot; setp.eq.u32 %is_complete, 0, 0; vote.sync.ballot.b32 %ballot, %is_complete, $0; setp.eq.b32 %is_complete, %ballot, $0; @!%is_complete exit; }", "r"(i32 %lane_mask) convergent nounwind
  ret void
}

define void @"as:primitives::sleep_nanoseconds"(i32 %nanoseconds) convergent {
  call void asm sideeffect "nanosleep.u32 $0;", "r"(i32 %nanoseconds) convergent nounwind
  ret void
}

define ptr @"as:primitives::get_static_shared_memory"(i64 %id, i64 %bytes, i64 %align) {
  %memory = call ptr @nvptx.static_shared_memory(i64 %id, i64 %bytes, i64 %align)
  ret ptr %memory
}

define ptr @"as:primitives::get_dynamic_shared_memory"() {
  ret ptr addrspacecast (ptr addrspace(3) @dynamic_shared_memory to ptr)
}

define i32 @"as:primitives::get_nesting_state"() {
  %thread_index = call i32 @"as:primitives::get_thread_index"()
  %slot = getelementptr inbounds i32, ptr addrspace(3) @nesting_states, i32 %thread_index
  %state = load i32, ptr addrspace(3) %slot
  ret i32 %state
}

; LLVM deletes the stores to a variable that nothing reads.
define void @"as:primitives::set_nesting_state"(i32 %state) {
  %thread_index = call i32 @"as:primitives::get_thread_index"()
  %slot = getelementptr inbounds i32, ptr addrspace(3) @nesting_states, i32 %thread_index
  store i32 %state, ptr addrspace(3) %slot
  ret void
}

define ptr @"as:primitives::get_team_state"() {
  %state = call ptr @nvptx.get_team_state()
  ret ptr %state
}

define void @"as:primitives::set_team_state"(ptr %state) convergent {
  call void @nvptx.set_team_state(ptr %state)
  ret void
}

define void @"as:primitives::increment_release"(ptr %counter) {
  call void asm sideeffect "red.release.gpu.add.u32 [$0], 1;", "l,~{memory}"(ptr %counter) nounwind
  ret void
}

define i32 @"as:primitives::increment_relaxed"(ptr %counter) {
  %count = call i32 asm sideeffect "atom.relaxed.gpu.add.u32 $0, [$1], 1;", "=r,l,~{memory}"(ptr %counter) nounwind
  ret i32 %count
}

define i32 @"as:primitives::load_acquire"(ptr %counter) {
  %count = call i32 asm sideeffect "ld.acquire.gpu.u32 $0, [$1];", "=r,l,~{memory}"(ptr %counter) nounwind
  ret i32 %count
}

define i32 @"as:primitives::atomic_increment_wrapping"(ptr %counter, i32 %last) {
  %count = call i32 asm sideeffect "atom.acq_rel.gpu.inc.u32 $0, [$1], $2;", "=r,l,r,~{memory}"(ptr %counter, i32 %last) nounwind
  ret i32 %count
}

define i32 @"as:primitives::atomic_increment_relaxed"(ptr %counter, i32 %last) {
  %count = call i32 asm sideeffect "atom.relaxed.gpu.inc.u32 $0, [$1], $2;", "=r,l,r,~{memory}"(ptr %counter, i32 %last) nounwind
  ret i32 %count
}

define void @"as:primitives::signal_host"(ptr %flag, i32 %value) {
  call void asm sideeffect "st.release.sys.u32 [$0], $1;", "l,r,~{memory}"(ptr %flag, i32 %value) nounwind
  ret void
}

define void @"as:primitives::fence_system"() {
  call void asm sideeffect "fence.acq_rel.sys;", "~{memory}"() nounwind
  ret void
}

define zeroext i1 @"as:primitives::is_in_shared_memory"(ptr %address) {
  %is_shared = call i1 @llvm.nvvm.isspacep.shared(ptr %address)
  ret i1 %is_shared
}

define void @"as:primitives::atomic_add_f32"(ptr %target, float %term) {
  atomicrmw fadd ptr %target, float %term syncscope("device") monotonic, align 4
  ret void
}

define void @"as:primitives::atomic_add_f64"(ptr %target, double %term) {
  atomicrmw fadd ptr %target, double %term syncscope("device") monotonic, align 8
  ret void
}

define i1 @"as:primitives::try_split_update"(ptr %group, i64 %group_len, i64 %bytes, i1 %is_lock_free, ptr %function, ptr %target, ptr %closure, ptr %update_field) {
  %is_split = call i1 @nvptx.split_update(ptr %group, i64 %group_len, i64 %bytes, i1 %is_lock_free, ptr %function, ptr %target, ptr %closure, ptr %update_field)
  ret i1 %is_split
}

define i64 @"as:primitives::get_field_operations"(ptr %group, i64 %group_len) {
  %operations = call i64 @nvptx.field_operations(ptr %group, i64 %group_len)
  ret i64 %operations
}

define void @"as:primitives::prevent_branch_merging"() {
  call void asm sideeffect "", ""() memory(inaccessiblemem: readwrite) nounwind willreturn nomerge
  ret void
}

define void @"as:primitives::prefetch_line"(ptr %address) {
  call void @nvptx.prefetch(ptr %address)
  ret void
}

define void @"as:primitives::prevent_load_sinking"() {
  call void @nvptx.prevent_load_sinking()
  ret void
}

define ptr @"as:primitives::assume_read_only"(ptr %array) {
  %global = addrspacecast ptr %array to ptr addrspace(1)
  %marked = call ptr addrspace(1) @nvptx.read_only(ptr addrspace(1) %global)
  %result = addrspacecast ptr addrspace(1) %marked to ptr
  ret ptr %result
}

define ptr @"as:primitives::assume_no_alias"(ptr %array) {
  %global = addrspacecast ptr %array to ptr addrspace(1)
  %marked = call ptr addrspace(1) @nvptx.no_alias(ptr addrspace(1) %global)
  %result = addrspacecast ptr addrspace(1) %marked to ptr
  ret ptr %result
}

define ptr @"as:primitives::assume_no_alias_in_loop"(ptr %array, i1 %is_written) {
  %result = call ptr @nvptx.no_alias_in_loop(ptr %array, i1 %is_written)
  ret ptr %result
}

define ptr @"as:primitives::assume_aligned"(ptr %array) {
  %result = call align 16 ptr @nvptx.aligned(ptr %array)
  ret ptr %result
}

define i64 @"as:primitives::assume_below"(i64 %index, i64 %limit) {
  %result = call i64 @nvptx.assume_below(i64 %index, i64 %limit)
  ret i64 %result
}

define i1 @"as:primitives::is_constant"(i64 %value) alwaysinline {
  %is_constant = call i1 @llvm.is.constant.i64(i64 %value)
  ret i1 %is_constant
}

define void @"as:primitives::declare_launch_flag"(ptr %flag) {
  call void @nvptx.declare_launch_flag(ptr %flag)
  ret void
}

define i1 @"as:primitives::is_body_large"() {
  %is_large = call i1 @nvptx.is_body_large()
  ret i1 %is_large
}

define i1 @"as:primitives::is_guaranteed"(i1 %condition) {
  %is_guaranteed = call i1 @nvptx.is_guaranteed(i1 %condition)
  ret i1 %is_guaranteed
}

define i64 @"as:primitives::get_tile_extent"(i32 %axis) {
  %extent = call i64 @nvptx.tile_extent(i32 %axis)
  ret i64 %extent
}

define i64 @"as:primitives::get_tile_offset"(i32 %axis) {
  %offset = call i64 @nvptx.tile_offset(i32 %axis)
  ret i64 %offset
}

define void @"as:primitives::separate_iterations"() {
  call void @nvptx.iteration_boundary()
  ret void
}

define void @"as:primitives::begin_tile"() {
  call void @nvptx.begin_tile()
  ret void
}

define void @"as:primitives::end_tile"() {
  call void @nvptx.end_tile()
  ret void
}

; A trap would destroy the CUDA context.
define void @"as:primitives::exit_thread"() noreturn {
  call void @llvm.nvvm.exit()
  unreachable
}

; The fences that `lower/legalize.rs` puts around atomic accesses.
define void @fence.acq_rel() {
  call void asm sideeffect "fence.acq_rel.gpu;", "~{memory}"() nounwind
  ret void
}

define void @fence.sc() {
  call void asm sideeffect "fence.sc.gpu;", "~{memory}"() nounwind
  ret void
}

define void @fence.compiler() {
  call void asm sideeffect "", "~{memory}"() nounwind
  ret void
}

define i8 @"as:primitives::get_claim_mode"(ptr %address, i64 %start, i64 %end, i32 %iteration, i1 %is_write) {
  %mode = call i8 @nvptx.needs_claim(ptr %address, i64 %start, i64 %end, i32 %iteration, i1 %is_write, i1 false)
  ret i8 %mode
}

define void @"as:primitives::declare_checked_buffers"() {
  call void @nvptx.declare_checked_buffers()
  ret void
}

define void @"as:primitives::declare_context_query"() {
  call void @nvptx.declare_context_query()
  ret void
}

define i1 @"as:primitives::has_checked_buffers"() {
  %result = call i1 @nvptx.has_checked_buffers()
  ret i1 %result
}
