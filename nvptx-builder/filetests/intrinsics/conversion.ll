; A conversion to 64 bits is replaced, and one to 8 bits, which `cvt` lacks, is not.
; check: call i64 @"as:llvm.fptoui.sat.i64.f32"(float %x)
; nextln: call i8 @llvm.fptoui.sat.i8.f32(float %x)

define void @kernel(float %x) {
  %wide = call i64 @llvm.fptoui.sat.i64.f32(float %x)
  %narrow = call i8 @llvm.fptoui.sat.i8.f32(float %x)
  ret void
}
