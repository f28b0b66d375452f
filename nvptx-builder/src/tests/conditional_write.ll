declare i8 @nvptx.needs_claim(ptr, i64, i64, i32, i1, i1) nounwind willreturn memory(inaccessiblemem: readwrite)

define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %is_inside = icmp ult i64 %i, %y_len
  br i1 %is_inside, label %iteration, label %exit
iteration:
  %number = trunc i64 %i to i32
  %index = xor i64 %i, %start
  %end = add i64 %index, 1
  %target = getelementptr inbounds i32, ptr %y, i64 %index
  %read = call i8 @nvptx.needs_claim(ptr %target, i64 %index, i64 %end, i32 %number, i1 false, i1 false)
  %element = load i32, ptr %target
  %is_negative = icmp slt i32 %element, 0
  br i1 %is_negative, label %update, label %latch
update:
  %second_read = call i8 @nvptx.needs_claim($WRITE, i1 false, i1 false)
  br label %store
store:
  %write = call i8 @nvptx.needs_claim($WRITE, i1 true, i1 false)
  store i32 0, ptr %target
  br label %latch
latch:
  %next = add i64 %i, 1
  br label %loop
exit:
  ret void
}
