; The condition `i + stride <= x_len` bounds `i` in a loop over `x[i + k]`.
; execute: 4 4
; check: // guard: 0 0
; not: call void @nvptx.panic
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
  %end = add i64 %i, %stride
  %fits = icmp ule i64 %end, %x_len
  br label %inner
inner:
  %k = phi i64 [ 0, %iteration ], [ %k.next, %access ]
  %sum = phi i32 [ 0, %iteration ], [ %sum.next, %access ]
  %has_next = icmp ult i64 %k, %stride
  %continues = and i1 %has_next, %fits
  br i1 %continues, label %body, label %latch
body:
  %index = add i64 %i, %k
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
