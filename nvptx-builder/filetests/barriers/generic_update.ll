; ptxas may retry an update in an unknown address space, so the kernel calls one barrier.
; check: call void @out_of_line_barrier()
; nextln: call void @out_of_line_barrier()
define void @kernel(ptr %first, ptr %second, i1 %is_first) {
  %address = select i1 %is_first, ptr %first, ptr %second
  atomicrmw add ptr %address, i32 1 monotonic
  call void @nvptx.unchecked_barrier()
  call void @nvptx.barrier()
  ret void
}

declare void @nvptx.barrier()
declare void @nvptx.unchecked_barrier()
