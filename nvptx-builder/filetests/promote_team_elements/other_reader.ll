; The loop also reads an element that another thread may own.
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
  %first = load i32, ptr addrspace(3) @tile
  store i32 %first, ptr %y
  call void @nvptx.barrier()
  br i1 %is_active, label %update, label %latch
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
