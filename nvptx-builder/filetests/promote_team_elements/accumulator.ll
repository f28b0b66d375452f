; The element is loaded after a barrier before the loop, and stored before a barrier after it.
; check: update:
; nextln: %new = add i32
; nextln: br label %latch
; check: ret void
; check: select i1 %is_active
; nextln: call void @nvptx.barrier()
; check: load i32, ptr
; check: select i1 %is_active
; check: store i32
; check: call void @nvptx.barrier()
; nextln: br label %exit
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
