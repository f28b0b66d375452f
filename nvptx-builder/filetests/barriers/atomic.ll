; A kernel with an atomic operation that may be retried calls one barrier.
; check: call void @out_of_line_barrier()
; nextln: call void @out_of_line_barrier()
define void @kernel(ptr %address) {
  atomicrmw fadd ptr %address, float 1.0 monotonic
  call void @nvptx.unchecked_barrier()
  call void @nvptx.barrier()
  ret void
}

declare void @nvptx.barrier()
declare void @nvptx.unchecked_barrier()
