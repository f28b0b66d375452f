; A load from a selected address moves above the use of the previous load.
; execute: 4 4
; check: %first = load i32
; nextln: icmp
; nextln: getelementptr
; nextln: select
; nextln: load i32
; nextln: call void @nvptx.prevent_load_sinking
; nextln: %incremented
define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %len = call i64 @llvm.umin.i64(i64 %x_len, i64 %y_len)
  %in_bounds = icmp ult i64 %stride, %len
  br i1 %in_bounds, label %body, label %fail
body:
  %other = getelementptr inbounds i32, ptr %x, i64 %stride
  %is_odd = trunc i64 %start to i1
  %first.address = select i1 %is_odd, ptr %x, ptr %other
  %first = load i32, ptr %first.address
  %incremented = add i32 %first, 7
  %address = getelementptr inbounds i32, ptr %x, i64 %stride
  %is_edge = icmp ult i64 %start, 2
  %selected = select i1 %is_edge, ptr %x, ptr %address
  %second = load i32, ptr %selected
  %sum = add i32 %incremented, %second
  store i32 %sum, ptr %y
  ret void
fail:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 %stride, i64 %len)
  unreachable
}
