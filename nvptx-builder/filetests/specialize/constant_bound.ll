; No launch can prove that the sum of the two 3-bit fields of a counter is below 14, so that check stays, and does
; not make the guard fail. The check of `x[i / (stride | 1) | 24]` is removed.
; execute: 4 4
; check: // guard: 0 0
; not: ptr null, i64 2,
; check: call void @nvptx.panic(ptr null, ptr null, i64 1,
; not: ptr null, i64 2,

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
  %y.address = getelementptr inbounds i32, ptr %y, i64 %i
  %old = load i32, ptr %y.address
  %wide = zext i32 %old to i64
  %masked = and i64 %wide, 63
  %loaded = call i64 @nvptx.assume_below(i64 %masked, i64 64)
  %low = and i64 %loaded, 7
  %shifted = lshr i64 %loaded, 3
  %high = and i64 %shifted, 7
  %sum = add i64 %low, %high
  %check1 = icmp ult i64 %sum, 14
  br i1 %check1, label %divide, label %panic1
panic1:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 %sum, i64 14)
  unreachable
divide:
  %divisor = or i64 %stride, 1
  %quotient = udiv i64 %i, %divisor
  %index = or i64 %quotient, 24
  %check2 = icmp ult i64 %index, %x_len
  br i1 %check2, label %latch, label %panic2
panic2:
  call void @nvptx.panic(ptr null, ptr null, i64 2, i32 2, i64 %index, i64 %x_len)
  unreachable
latch:
  %address = getelementptr inbounds i32, ptr %x, i64 %index
  %element = load i32, ptr %address
  store i32 %element, ptr %y.address
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}
