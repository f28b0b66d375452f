; A vector that is loaded after a check is prefetched before the load that the check depends on.
; check: call void @nvptx.prefetch
; nextln: %key = load
; check: update:
; check: %term = load
@bins = internal addrspace(3) global [64 x i32] undef

define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %key = load i64, ptr %x, align 16
  %in_bounds = icmp ult i64 %key, 64
  br i1 %in_bounds, label %update, label %other
update:
  %address = getelementptr inbounds i32, ptr %x, i64 %stride
  %term = load i32, ptr %address, align 16
  %bin = getelementptr inbounds i32, ptr addrspace(3) @bins, i64 %key
  atomicrmw add ptr addrspace(3) %bin, i32 %term monotonic
  ret void
other:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 %key, i64 64)
  unreachable
}
