; The check in `x[x[i / stride]]` depends on the parameter and on `x`, whose pointer is at offset 0.
; execute: 4 4
; check: // guard: 0 0
; sameln: $() 1 0 0 4 1 0 0 8 16 8 24 8 40 8 0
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
  %check1 = icmp ult i64 0, %stride
  br i1 %check1, label %divide, label %panic1
panic1:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 0, i64 %stride)
  unreachable
divide:
  %index = udiv i64 %i, %stride
  %check2 = icmp ult i64 %index, %x_len
  br i1 %check2, label %access, label %panic2
panic2:
  call void @nvptx.panic(ptr null, ptr null, i64 2, i32 2, i64 %index, i64 %x_len)
  unreachable
access:
  %address = getelementptr inbounds i32, ptr %x, i64 %index
  %element = load i32, ptr %address
  %is_small = icmp sgt i32 %element, 0
  %selected = select i1 %is_small, i32 1, i32 %element
  %loaded = zext i32 %selected to i64
  %check3 = icmp ult i64 %loaded, %x_len
  br i1 %check3, label %gather, label %panic3
panic3:
  call void @nvptx.panic(ptr null, ptr null, i64 3, i32 2, i64 %loaded, i64 %x_len)
  unreachable
gather:
  %gathered = getelementptr inbounds i32, ptr %x, i64 %loaded
  %sum = load i32, ptr %gathered
  br label %latch
latch:
  %y.address = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %sum, ptr %y.address
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}
