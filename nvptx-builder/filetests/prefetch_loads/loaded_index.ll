; With no atomics, a load is prefetched before an index that is checked, if that starts its block's loads.
; check: call void @nvptx.prefetch
; nextln: %key = load
; not: call void @nvptx.prefetch
; check: ret void
define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %key = load i32, ptr %x, align 4
  %index = zext i32 %key to i64
  %in_bounds = icmp ult i64 %index, 64
  br i1 %in_bounds, label %update, label %panic
update:
  %address = getelementptr inbounds i32, ptr %x, i64 %stride
  %term = load i32, ptr %address, align 4
  %output = getelementptr inbounds i32, ptr %y, i64 %index
  store i32 %term, ptr %output
  ret void
panic:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 %index, i64 64)
  unreachable
}
