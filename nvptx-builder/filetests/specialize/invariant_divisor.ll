; The loop multiplies by the reciprocal of `i + 1`, which is computed ahead of it.
; execute: 4 4
; check: // guard: 0 0
; check: udiv i64 -1
; not: urem
; check: phi i32
; not: urem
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
  %modulus = add i64 %i, 1
  %count = and i64 %stride, 15
  br label %inner
inner:
  %k = phi i64 [ 0, %iteration ], [ %k.next, %access ]
  %sum = phi i32 [ 0, %iteration ], [ %sum.next, %access ]
  %has_next = icmp ult i64 %k, %count
  br i1 %has_next, label %body, label %latch
body:
  %wide = zext i32 %sum to i64
  %hash = mul i64 %wide, -7046029254386353131
  %index = urem i64 %hash, %modulus
  %check1 = icmp ult i64 %index, %x_len
  br i1 %check1, label %access, label %panic1
panic1:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 %index, i64 %x_len)
  unreachable
access:
  %address = getelementptr inbounds i32, ptr %x, i64 %index
  %element = load i32, ptr %address
  %scaled = mul i32 %sum, 3
  %sum.next = add i32 %scaled, %element
  %k.next = add i64 %k, 1
  br label %inner
latch:
  %y.address = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %sum, ptr %y.address
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}
