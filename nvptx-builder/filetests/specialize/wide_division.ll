; A hash of 64 bits is divided by multiplication, as a signed and as an unsigned value.
; execute: 8 8
; check: call i64 @nvptx.multiply_high_wide
; not: udiv
; not: srem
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
  %check1 = icmp ult i64 0, %start
  br i1 %check1, label %divide, label %panic1
panic1:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 0, i64 %start)
  unreachable
divide:
  %hash = mul i64 %i, -7046029254386353131
  %quotient = udiv i64 %hash, %start
  %remainder = srem i64 %hash, %start
  %result = xor i64 %quotient, %remainder
  br label %latch
latch:
  %y.address = getelementptr inbounds i64, ptr %y, i64 %i
  store i64 %result, ptr %y.address
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}
