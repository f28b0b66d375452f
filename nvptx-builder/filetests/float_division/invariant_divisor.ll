; An `f64` division is expanded only if its reciprocal is reused, and a constant's is normal.
; check: $(reciprocal=%\d+) = call double @compute_reciprocal.f64(double %divisor)
; nextln: br label
; check: @estimate_quotient.f64
; sameln: double %divisor, double $reciprocal)
; check: fdiv double
; nextln: fdiv double
; check: @estimate_quotient.f64
; sameln: double 1.000000e+01, double 1.000000e-01)
define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %divisor = load double, ptr %x
  br label %loop
loop:
  %value = phi double [ 1.0, %entry ], [ %next, %loop ]
  %quotient = fdiv double %value, %divisor
  %varying = fdiv double %quotient, %value
  %extreme = fdiv double %varying, 1.0e308
  %next = fdiv double %extreme, 10.0
  %continues = fcmp ogt double %next, 1.0
  br i1 %continues, label %loop, label %exit
exit:
  store double %next, ptr %y
  ret void
}
