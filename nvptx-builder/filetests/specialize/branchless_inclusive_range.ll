; As inclusive_range.ll, with an iterator that selects its next state in the header.
; execute: 4 4
; check: // guard: 0 0
; not: call void @nvptx.panic
; not: zext i1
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
  %last = and i64 %stride, 7
  br label %inner
inner:
  %k = phi i64 [ 0, %iteration ], [ %k.next, %access ]
  %flag = phi i8 [ 0, %iteration ], [ %flag.next, %access ]
  %sum = phi i32 [ 0, %iteration ], [ %sum.next, %access ]
  %is_exhausted = trunc i8 %flag to i1
  %is_beyond = icmp ugt i64 %k, %last
  %is_done = select i1 %is_exhausted, i1 true, i1 %is_beyond
  %has_next = icmp ult i64 %k, %last
  %continues = xor i1 %is_done, true
  %steps = select i1 %continues, i1 %has_next, i1 false
  %step = zext i1 %steps to i64
  %k.next = add nuw i64 %k, %step
  %keeps_flag = select i1 %is_done, i1 true, i1 %has_next
  %flag.next = select i1 %keeps_flag, i8 %flag, i8 1
  %item = select i1 %is_exhausted, i64 undef, i64 %k
  br i1 %is_done, label %latch, label %body
body:
  %index = add i64 %i, %item
  %check1 = icmp ult i64 %index, %x_len
  br i1 %check1, label %access, label %panic1
panic1:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 %index, i64 %x_len)
  unreachable
access:
  %address = getelementptr inbounds i32, ptr %x, i64 %index
  %element = load i32, ptr %address
  %sum.next = add i32 %sum, %element
  br label %inner
latch:
  %y.address = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %sum, ptr %y.address
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}
