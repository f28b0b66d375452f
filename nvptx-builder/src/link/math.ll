; The instructions that math/hardware.rs declares. Most are inline assembly because the names and
; the constant folding of LLVM's intrinsics for them differ between versions.

define float @"as:nvptx.mul_add_saturating"(float %x, float %y, float %z) {
  %result = call float asm "fma.rn.sat.f32 $0, $1, $2, $3;", "=f,f,f,f"(float %x, float %y, float %z) memory(none) nounwind willreturn
  ret float %result
}

define float @"as:nvptx.multiply_fusible"(float %x, float %y) {
  %result = fmul contract float %x, %y
  ret float %result
}

define float @"as:nvptx.approximate_exp2"(float %x) {
  %result = call float asm "ex2.approx.ftz.f32 $0, $1;", "=f,f"(float %x) memory(none) nounwind willreturn
  ret float %result
}

define float @"as:nvptx.approximate_exp2_subnormal"(float %x) {
  %result = call float asm "ex2.approx.f32 $0, $1;", "=f,f"(float %x) memory(none) nounwind willreturn
  ret float %result
}

define float @"as:nvptx.approximate_log2"(float %x) {
  %result = call float asm "lg2.approx.ftz.f32 $0, $1;", "=f,f"(float %x) memory(none) nounwind willreturn
  ret float %result
}

define float @"as:nvptx.approximate_inverse_root"(float %x) {
  %result = call float asm "rsqrt.approx.ftz.f32 $0, $1;", "=f,f"(float %x) memory(none) nounwind willreturn
  ret float %result
}

define float @"as:nvptx.approximate_reciprocal_f32"(float %x) {
  %result = call float asm "rcp.approx.ftz.f32 $0, $1;", "=f,f"(float %x) memory(none) nounwind willreturn
  ret float %result
}

define double @"as:nvptx.approximate_reciprocal_f64"(double %x) {
  %result = call double asm "rcp.approx.ftz.f64 $0, $1;", "=d,d"(double %x) memory(none) nounwind willreturn
  ret double %result
}
