; Threads that update an element in turns keep it in shared memory.
; check: %old = load i32, ptr %element
; check: store i32 %new, ptr %element
@tile = internal addrspace(3) global [1024 x i8] undef
declare void @nvptx.barrier() convergent nounwind

define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %element = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %start
  %is_active = icmp ult i64 %start, 256
  br label %loop
loop:
  %step = phi i64 [ 0, %entry ], [ %next, %latch ]
  call void @nvptx.barrier()
  %has_turn = icmp eq i64 %step, %x_len
  br i1 %has_turn, label %update, label %latch
update:
  %old = load i32, ptr %element
  %new = add i32 %old, 1
  store i32 %new, ptr %element
  br label %latch
latch:
  %next = add i64 %step, 1
  %continues = icmp ult i64 %next, %stride
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}
