; Two cases share an arm, and one leads straight to the join. An arm with a check keeps its `switch`.
; execute: 4 4
; check: %key = and
; not: switch
; check: select
; check: join:
; check: switch i32 %key, label %store
define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %low_bits = trunc i64 %stride to i32
  %key = and i32 %low_bits, 7
  %length = trunc i64 %x_len to i32
  switch i32 %key, label %other [
    i32 0, label %first
    i32 3, label %first
    i32 1, label %second
    i32 2, label %join
  ]
first:
  %sum = add i32 %length, 100
  br label %join
second:
  %product = mul i32 %length, 1000
  br label %join
other:
  br label %join
join:
  %result = phi i32 [ %sum, %first ], [ %product, %second ], [ 7, %other ], [ %length, %entry ]
  switch i32 %key, label %store [
    i32 5, label %panic
    i32 6, label %exit
  ]
store:
  %is_empty = icmp eq i64 %y_len, 0
  br i1 %is_empty, label %panic, label %write
write:
  store i32 %result, ptr %y
  br label %exit
panic:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 0, i64 %y_len)
  unreachable
exit:
  ret void
}
