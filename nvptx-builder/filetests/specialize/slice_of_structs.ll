; A slice of 12-byte elements gets a counter, because its trip count would take a division.
; execute: 4 4
; check: // guard: 0 0
; not: phi ptr
; check: declare

define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  br label %loop
loop:
  %number = phi i64 [ 0, %entry ], [ %next, %latch ]
  %is_inside = icmp ult i64 %number, %y_len
  br i1 %is_inside, label %iteration, label %exit
iteration:
  %i = call i64 @nvptx.assume_below(i64 %number, i64 %y_len)
  %count = lshr i64 %x_len, 3
  %end = getelementptr inbounds [3 x i32], ptr %x, i64 %count
  br label %inner
inner:
  %pointer = phi ptr [ %x, %iteration ], [ %pointer.next, %access ]
  %sum = phi i32 [ 0, %iteration ], [ %sum.next, %access ]
  %is_done = icmp eq ptr %pointer, %end
  %following = getelementptr inbounds i8, ptr %pointer, i64 12
  %pointer.next = select i1 %is_done, ptr %pointer, ptr %following
  br i1 %is_done, label %latch, label %body
body:
  %check1 = icmp ult i64 %i, %x_len
  br i1 %check1, label %access, label %panic1
panic1:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 %i, i64 %x_len)
  unreachable
access:
  %element = load i32, ptr %pointer
  %scaled = mul i32 %sum, 3
  %sum.next = add i32 %scaled, %element
  br label %inner
latch:
  %y.address = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %sum, ptr %y.address
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}
