; No thread waits for an integer update whose result is unused, so the barriers stay inline.
; check: call void @unchecked_barrier()
; nextln: call void @barrier()
define void @kernel(ptr %address) {
  atomicrmw add ptr %address, i32 1 monotonic
  call void @nvptx.unchecked_barrier()
  call void @nvptx.barrier()
  ret void
}

declare void @nvptx.barrier()
declare void @nvptx.unchecked_barrier()
