; `x[i + OFFSETS[k]]` loses its check, because the loop over `k` is unrolled first.
; execute: 8 8
; check: // guard: 0 0
; not: call void @nvptx.panic
; check: declare

@offsets = private constant [3 x i64] [i64 0, i64 7, i64 2]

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
  br label %inner
inner:
  %k = phi i64 [ 0, %iteration ], [ %k.next, %access ]
  %result = phi i64 [ 0, %iteration ], [ %sum, %access ]
  %has_next = icmp ult i64 %k, 3
  br i1 %has_next, label %body, label %latch
body:
  %offset.address = getelementptr inbounds i64, ptr @offsets, i64 %k
  %offset = load i64, ptr %offset.address
  %index = add i64 %i, %offset
  %check1 = icmp ult i64 %index, %x_len
  br i1 %check1, label %access, label %panic1
panic1:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 %index, i64 %x_len)
  unreachable
access:
  %address = getelementptr inbounds i64, ptr %x, i64 %index
  %element = load i64, ptr %address
  %sum = add i64 %result, %element
  %k.next = add i64 %k, 1
  br label %inner
latch:
  %y.address = getelementptr inbounds i64, ptr %y, i64 %i
  store i64 %result, ptr %y.address
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}
