; A store sinks below the loads of an array that its loop only reads, but not below a load of its own
; array or a barrier.
; check: %first = load i32
; nextln: %second = load i32
; nextln: store i32 %first
; nextln: %own = load i32
; nextln: store i32 %own
; nextln: call void @nvptx.barrier
; nextln: %later = load i32
declare ptr @nvptx.no_alias_in_loop(ptr, i1) memory(none) nounwind willreturn speculatable
declare void @nvptx.barrier() convergent nounwind

define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %is_swapped = icmp eq i64 %start, 0
  %source = select i1 %is_swapped, ptr %x, ptr %y
  %target = select i1 %is_swapped, ptr %y, ptr %x
  %read = call ptr @nvptx.no_alias_in_loop(ptr %source, i1 false)
  %written = call ptr @nvptx.no_alias_in_loop(ptr %target, i1 true)
  %read.1 = getelementptr i32, ptr %read, i64 %stride
  %written.1 = getelementptr i32, ptr %written, i64 %stride
  %first = load i32, ptr %read
  store i32 %first, ptr %written
  %second = load i32, ptr %read.1
  %own = load i32, ptr %written.1
  store i32 %own, ptr %written.1
  call void @nvptx.barrier()
  %later = load i32, ptr %read
  ret void
}
