; `u.clamp(0.0, start as f32) as isize` needs no check. It may equal its limit.
; execute: 4 4
; check: @llvm.fptoui.sat.i32.f32(float %
; not: ptr null, i64 2,

declare i64 @llvm.fptosi.sat.i64.f32(float)

define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %limit = uitofp i64 %start to float
  br label %loop
loop:
  %number = phi i64 [ 0, %entry ], [ %next, %latch ]
  %is_inside = icmp ult i64 %number, %y_len
  br i1 %is_inside, label %iteration, label %exit
iteration:
  %i = call i64 @nvptx.assume_below(i64 %number, i64 %y_len)
  %check1 = icmp ult i64 0, %stride
  br i1 %check1, label %position, label %panic1
panic1:
  call void @nvptx.panic(ptr null, ptr null, i64 1, i32 2, i64 0, i64 %stride)
  unreachable
position:
  %quotient = udiv i64 %i, %stride
  %scaled = uitofp i64 %quotient to float
  %u = fsub float %scaled, 2.0
  %is_low = fcmp olt float %u, 0.0
  %raised = select i1 %is_low, float 0.0, float %u
  %is_high = fcmp ogt float %raised, %limit
  %clamped = select i1 %is_high, float %limit, float %raised
  %index = call i64 @llvm.fptosi.sat.i64.f32(float %clamped)
  %check2 = icmp ult i64 %index, %x_len
  br i1 %check2, label %access, label %panic2
panic2:
  call void @nvptx.panic(ptr null, ptr null, i64 2, i32 2, i64 %index, i64 %x_len)
  unreachable
access:
  %address = getelementptr inbounds i32, ptr %x, i64 %index
  %element = load i32, ptr %address
  %y.address = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %element, ptr %y.address
  br label %latch
latch:
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}
