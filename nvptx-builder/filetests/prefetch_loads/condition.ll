; A load that the loop may skip is not prefetched, as that would waste bandwidth.
; not: call void @nvptx.prefetch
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
  ret void
}
