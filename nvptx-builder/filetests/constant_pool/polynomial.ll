; Equal constants share an entry. One that fits an immediate stays, and so does an `f32`.
; check: internal addrspace(4) global [16 x i8]
; check: $(first=%\d+) = load double, ptr addrspace(4) @0
; nextln: $(second=%\d+) = load double, ptr addrspace(4) getelementptr
; nextln: @llvm.fma.f64(double $first, double %x, double $second)
; check: fmul double %d, 5.000000e-01
; nextln: fmul float %y, $(=0x3FB99999A0000000|1\.000000e-01)

define double @kernel(double %x, float %y) {
  %a = call double @llvm.fma.f64(double 0.1, double %x, double 0.3)
  %b = call double @llvm.fma.f64(double 0.1, double %a, double 0.3)
  %c = call double @llvm.fma.f64(double 0.1, double %b, double 0.3)
  %d = call double @llvm.fma.f64(double 0.1, double %c, double 0.3)
  %e = fmul double %d, 0.5
  %f = fmul float %y, 0x3FB99999A0000000
  ret double %e
}
