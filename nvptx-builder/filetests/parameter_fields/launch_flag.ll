; Only a byte that is declared as a flag gets a label.
; not: call void @nvptx.declare_launch_flag
; check: %flag = load i8
; nextln: $(labeled=%\d+) = call i8 @label_launch_flag(i8 %flag, i32 57)
; check: add i8 $labeled, %other
declare void @nvptx.declare_launch_flag(ptr)

define void @kernel(ptr %params) {
  %address = getelementptr inbounds i8, ptr %params, i64 57
  call void @nvptx.declare_launch_flag(ptr %address)
  %flag = load i8, ptr %address
  %other_address = getelementptr inbounds i8, ptr %params, i64 56
  %other = load i8, ptr %other_address
  %array = load ptr, ptr %params
  %sum = add i8 %flag, %other
  store i8 %sum, ptr %array
  ret void
}
