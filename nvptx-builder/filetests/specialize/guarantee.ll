; The guard requires a condition of the parameter, and none of an element.
; check: // guard: 0 0
; check: define
; not: 111
; not: 222
; not: call i1 @nvptx.is_guaranteed
; check: declare

define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %is_short = icmp ule i64 %y_len, %x_len
  %is_known = call i1 @nvptx.is_guaranteed(i1 %is_short)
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
  br i1 %is_done, label %latch, label %body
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
  %sum.next = add i32 %sum, %element
  %has_next = icmp ult i64 %k, %last
  %flag.next = select i1 %has_next, i8 %flag, i8 1
  %step = zext i1 %has_next to i64
  %k.next = add nuw i64 %k, %step
  br label %inner
latch:
  %y.address = getelementptr inbounds i32, ptr %y, i64 %i
  %is_even = icmp eq i32 %sum, 0
  %is_unknown = call i1 @nvptx.is_guaranteed(i1 %is_even)
  %first = select i1 %is_known, i32 %sum, i32 111
  %result = select i1 %is_unknown, i32 222, i32 %first
  store i32 %result, ptr %y.address
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}

declare i1 @nvptx.is_guaranteed(i1) memory(none) nounwind willreturn
