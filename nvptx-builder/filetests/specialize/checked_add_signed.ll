; In `x[(i / stride).checked_add_signed(offset).unwrap_or(0)]`, the index has -1 in its interval. So its check
; stays, and does not make the guard fail.
; execute: 4 4
; check: // guard: 0 0
; not: udiv
; check: call void @nvptx.panic(ptr null, ptr null, i64 2,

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
  %check1 = icmp ult i64 0, %stride
  br i1 %check1, label %divide, label %panic1
panic1:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 0, i64 %stride)
  unreachable
divide:
  %cell = udiv i64 %i, %stride
  %digit = and i64 %i, 3
  %offset = add i64 %digit, -1
  %neighbor = add i64 %cell, %offset
  %has_carry = icmp ult i64 %neighbor, %cell
  %is_negative = icmp slt i64 %offset, 0
  %overflows = xor i1 %has_carry, %is_negative
  %index = select i1 %overflows, i64 0, i64 %neighbor
  %check2 = icmp ult i64 %index, %x_len
  br i1 %check2, label %access, label %panic2
panic2:
  call void @nvptx.panic(ptr null, ptr null, i64 2, i32 2, i64 %index, i64 %x_len)
  unreachable
access:
  %address = getelementptr inbounds i32, ptr %x, i64 %index
  %sum = load i32, ptr %address
  br label %latch
latch:
  %y.address = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %sum, ptr %y.address
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}
