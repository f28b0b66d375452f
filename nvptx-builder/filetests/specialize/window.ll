; The loop over `c - 1..=c + 1`, where `c` is `start + i`, is unrolled and loses its checks.
; execute: 4 4
; check: // guard: 0 0
; not: phi i1
; not: call void @nvptx.panic
; check: load i32
; check: load i32
; check: load i32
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
  %center = add i64 %start, %i
  %first = add i64 %center, -1
  %last = add i64 %center, 1
  br label %inner
inner:
  %k = phi i64 [ %first, %iteration ], [ %k.next, %access ]
  %flag = phi i1 [ false, %iteration ], [ %is_last, %access ]
  %sum = phi i32 [ 0, %iteration ], [ %sum.next, %access ]
  %is_beyond = icmp ugt i64 %k, %last
  %is_done = select i1 %flag, i1 true, i1 %is_beyond
  br i1 %is_done, label %latch, label %body
body:
  %index = add i64 %k, 0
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
  %is_last = icmp uge i64 %k, %last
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
