; Two independent operations share a branch. One that depends on them, and has no partner, stays.
; check: fadd float
; check: @estimate_root.f32
; check: @estimate_quotient.f32
; check: $(any=%\d+) = or i1
; nextln: br i1 $any
; check: fdiv float
; check: @correct_root.f32
; nextln: @correct_quotient.f32
declare float @llvm.sqrt.f32(float)

define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %a = load float, ptr %x
  %b = load float, ptr %y
  %quotient = fdiv float %a, %b
  %square = fmul float %quotient, %quotient
  %sum = fadd float %a, 1.0
  %root = call float @llvm.sqrt.f32(float %sum)
  %last = fdiv float %square, %root
  store float %last, ptr %y
  ret void
}
