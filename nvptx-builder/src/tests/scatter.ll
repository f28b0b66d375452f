declare i8 @nvptx.needs_claim(ptr, i64, i64, i32, i1, i1) nounwind willreturn memory(inaccessiblemem: readwrite)

define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %iteration ]
  %is_inside = icmp ult i64 %i, %x_len
  br i1 %is_inside, label %iteration, label %exit
iteration:
  %address = getelementptr inbounds i32, ptr $SOURCE, i64 %i
  %element = load i32, ptr %address
  %loaded = zext i32 %element to i64
  %index = xor i64 %loaded, %start
  %end = add i64 %index, 1
  %target = getelementptr inbounds i32, ptr %y, i64 %index
  %mode = call i8 @nvptx.needs_claim(ptr %target, i64 %index, i64 %end, i32 0, i1 true, i1 false)
  store i32 0, ptr %target
  %next = add i64 %i, 1
  br label %loop
exit:
  ret void
}
