; The functions that the lowering passes insert calls to, after optimization.

@params_address = internal addrspace(3) global ptr undef
@team_state_address = internal addrspace(3) global ptr undef

; Thread 0 stores `value` in `variable`, and the barrier orders that store before every thread's
; loads. All threads call this on entry. A branch would move the kernel's allocas out of its entry
; block.
define void @broadcast_to_block(ptr addrspace(3) %variable, i64 %value) alwaysinline convergent {
  %address = addrspacecast ptr addrspace(3) %variable to ptr
  call void asm sideeffect "{ .reg .pred %is_leader; .reg .u32 %thread; mov.u32 %thread, %tid.x; setp.eq.u32 %is_leader, %thread, 0; @%is_leader st.u64 [$0], $1; barrier.sync 0; }", "l,l,~{memory}"(ptr %address, i64 %value) convergent nounwind
  ret void
}

define void @store_params_address(ptr %params) alwaysinline convergent {
  %address = ptrtoint ptr %params to i64
  call void @broadcast_to_block(ptr addrspace(3) @params_address, i64 %address)
  ret void
}

define ptr @load_params_address() alwaysinline {
  %params = load ptr, ptr addrspace(3) @params_address
  ret ptr %params
}

; A local variable has the same address in every thread.
define void @store_team_state_address(ptr %state) alwaysinline convergent {
  %address = ptrtoint ptr %state to i64
  call void @broadcast_to_block(ptr addrspace(3) @team_state_address, i64 %address)
  ret void
}

define ptr @load_team_state_address() alwaysinline {
  %state = load ptr, ptr addrspace(3) @team_state_address
  ret ptr %state
}

; Keeps a block from being merged away, so that its phi operands are not computed on the hot path.
define void @prevent_block_merging() alwaysinline {
  call void asm sideeffect "", ""() nounwind nomerge
  ret void
}

define i32 @label_parameter_field(i32 %value, i32 %offset) alwaysinline {
  %labeled = call i32 asm "mov.b32 $0, // parameter $2\0A$1;", "=r,r,n"(i32 %value, i32 %offset) memory(none) nounwind willreturn
  ret i32 %labeled
}

define i8 @label_launch_flag(i8 %value, i32 %offset) alwaysinline {
  %wide = zext i8 %value to i32
  %labeled = call i32 asm "mov.b32 $0, // flag $2\0A$1;", "=r,r,n"(i32 %wide, i32 %offset) memory(none) nounwind willreturn
  %narrow = trunc i32 %labeled to i8
  ret i8 %narrow
}

; Not the aligned form, because rustc may have copied the call into both arms of a branch.
define i32 @count_arrivals(i1 %is_counted) alwaysinline convergent {
  %count = call i32 asm sideeffect "barrier.red.popc.u32 $0, 0, $1;", "=r,b,~{memory}"(i1 %is_counted) convergent nounwind
  ret i32 %count
}

define void @barrier() alwaysinline convergent {
  %arrived_count = call i32 @count_arrivals(i1 true)
  call void @exit_if_block_incomplete(i32 %arrived_count)
  ret void
}

define void @unchecked_barrier() alwaysinline convergent {
  call void asm sideeffect "barrier.sync 0;", "~{memory}"() convergent nounwind
  ret void
}

; The out-of-line form. It is not aligned either: threads may call it from divergent branches.
define i32 @out_of_line_count_arrivals(i1 %is_counted) noinline convergent nounwind {
  %count = call i32 @count_arrivals(i1 %is_counted)
  ret i32 %count
}

define void @out_of_line_barrier() alwaysinline convergent {
  %arrived_count = call i32 @out_of_line_count_arrivals(i1 true)
  call void @exit_if_block_incomplete(i32 %arrived_count)
  ret void
}

; A thread that has exited releases a barrier but is not counted.
define void @exit_if_block_incomplete(i32 %arrived_count) alwaysinline convergent {
  call void asm sideeffect "{ .reg .pred %is_complete; .reg .u32 %block_size; mov.u32 %block_size, %ntid.x; setp.ge.u32 %is_complete, $0, %block_size; @!%is_complete exit; }", "r,~{memory}"(i32 %arrived_count) convergent nounwind
  ret void
}

; The back end finds this instruction only if both operands are extended in the product's block.
define i32 @nvptx.multiply_high(i32 %left, i32 %right) alwaysinline {
  %high = call i32 asm "mul.hi.u32 $0, $1, $2;", "=r,r,r"(i32 %left, i32 %right) memory(none) nounwind willreturn
  ret i32 %high
}

define i64 @nvptx.multiply_high_wide(i64 %left, i64 %right) alwaysinline {
  %high = call i64 asm "mul.hi.u64 $0, $1, $2;", "=l,l,l"(i64 %left, i64 %right) memory(none) nounwind willreturn
  ret i64 %high
}

define void @nvptx.prefetch(ptr %address) alwaysinline {
  %global = addrspacecast ptr %address to ptr addrspace(1)
  call void asm sideeffect "prefetch.global.L2 [$0];", "l"(ptr addrspace(1) %global) memory(inaccessiblemem: readwrite) nounwind willreturn
  ret void
}

; ptxas moves no instruction across this event, which nothing counts unless a profiler asks.
define void @nvptx.prevent_load_sinking() alwaysinline {
  call void asm sideeffect "pmevent 0;", ""() memory(inaccessiblemem: readwrite) nounwind willreturn
  ret void
}

; Predicated loads. `sideeffect` keeps the back end from hoisting one above a check.
; PTX has no register of 8 bits.

define i16 @nvptx.load_if.i16(ptr %address, i1 %predicate) alwaysinline {
  %global = addrspacecast ptr %address to ptr addrspace(1)
  %result = call i16 asm sideeffect "@$2 ld.global.nc.u16 $0, [$1];", "=h,l,b,0"(ptr addrspace(1) %global, i1 %predicate, i16 0) nounwind
  ret i16 %result
}

define i32 @nvptx.load_if.i32(ptr %address, i1 %predicate) alwaysinline {
  %global = addrspacecast ptr %address to ptr addrspace(1)
  %result = call i32 asm sideeffect "@$2 ld.global.nc.u32 $0, [$1];", "=r,l,b,0"(ptr addrspace(1) %global, i1 %predicate, i32 0) nounwind
  ret i32 %result
}

define i64 @nvptx.load_if.i64(ptr %address, i1 %predicate) alwaysinline {
  %global = addrspacecast ptr %address to ptr addrspace(1)
  %result = call i64 asm sideeffect "@$2 ld.global.nc.u64 $0, [$1];", "=l,l,b,0"(ptr addrspace(1) %global, i1 %predicate, i64 0) nounwind
  ret i64 %result
}

define i8 @nvptx.load_if.i8(ptr %address, i1 %predicate) alwaysinline {
  %global = addrspacecast ptr %address to ptr addrspace(1)
  %wide = call i16 asm sideeffect "@$2 ld.global.nc.u8 $0, [$1];", "=h,l,b,0"(ptr addrspace(1) %global, i1 %predicate, i16 0) nounwind
  %result = trunc i16 %wide to i8
  ret i8 %result
}
