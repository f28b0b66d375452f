; Correctly rounded division and square root, by Newton's method and a final correction by the residual.
; ptxas uses the same steps from `sm_75` to `sm_120`. They are exact only if no intermediate value
; overflows or underflows, so each function returns an estimate and whether that is in doubt. The
; matching `correct` function returns the result in either case.

declare float @llvm.fma.f32(float, float, float)
declare double @llvm.fma.f64(double, double, double)
declare float @llvm.fabs.f32(float)
declare float @llvm.sqrt.f32(float)

; A comparison of `f64` values is slow, and one of their high words as `f32` values is not.
define float @get_high_word(double %x) alwaysinline {
  %words = bitcast double %x to <2 x float>
  %high = extractelement <2 x float> %words, i32 1
  ret float %high
}

; The result is 0 or NaN unless both it and `divisor` are normal.
define float @compute_reciprocal.f32(float %divisor) alwaysinline {
  %seed = call float asm "rcp.approx.ftz.f32 $0, $1;", "=f,f"(float %divisor) memory(none) nounwind willreturn
  %negated = fneg float %divisor
  %error = call float @llvm.fma.f32(float %negated, float %seed, float 1.0)
  %reciprocal = call float @llvm.fma.f32(float %seed, float %error, float %seed)
  ret float %reciprocal
}

; The result is NaN unless `divisor` is normal and below 2^1017.
define double @compute_reciprocal.f64(double %divisor) alwaysinline {
  %approximation = call double asm "rcp.approx.ftz.f64 $0, $1;", "=d,d"(double %divisor) memory(none) nounwind willreturn
  %approximation.high = call float @get_high_word(double %approximation)
  %divisor.high = call float @get_high_word(double %divisor)
  %seed.high = call float @llvm.fma.f32(float 0.0, float %divisor.high, float %approximation.high)
  ; The low bit makes the iteration round correctly if all bits of the divisor's mantissa are set.
  %seed = call double asm "mov.b64 $0, {1, $1};", "=d,f"(float %seed.high) memory(none) nounwind willreturn
  %negated = fneg double %divisor
  %error = call double @llvm.fma.f64(double %negated, double %seed, double 1.0)
  %series = call double @llvm.fma.f64(double %error, double %error, double %error)
  %refined = call double @llvm.fma.f64(double %seed, double %series, double %seed)
  %refined.error = call double @llvm.fma.f64(double %negated, double %refined, double 1.0)
  %reciprocal = call double @llvm.fma.f64(double %refined, double %refined.error, double %refined)
  ret double %reciprocal
}

; The residual is exact if the dividend is at least 2^-102. An overflow makes the quotient NaN.
define { float, i1 } @estimate_quotient.f32(float %dividend, float %divisor, float %reciprocal) alwaysinline {
  %product = fmul float %dividend, %reciprocal
  %negated = fneg float %divisor
  %residual = call float @llvm.fma.f32(float %negated, float %product, float %dividend)
  %quotient = call float @llvm.fma.f32(float %reciprocal, float %residual, float %product)
  %is_doubtful = call i1 @is_either_small(float %dividend, float 0x3990000000000000, float %quotient, float 0x3820000000000000)
  %partial = insertvalue { float, i1 } poison, float %quotient, 0
  %result = insertvalue { float, i1 } %partial, i1 %is_doubtful, 1
  ret { float, i1 } %result
}

; The limits are the high words of 2^-969 and 2^-1021.
define { double, i1 } @estimate_quotient.f64(double %dividend, double %divisor, double %reciprocal) alwaysinline {
  %product = fmul double %dividend, %reciprocal
  %negated = fneg double %divisor
  %residual = call double @llvm.fma.f64(double %negated, double %product, double %dividend)
  %quotient = call double @llvm.fma.f64(double %reciprocal, double %residual, double %product)
  %dividend.high = call float @get_high_word(double %dividend)
  %quotient.high = call float @get_high_word(double %quotient)
  %is_doubtful = call i1 @is_either_small(float %dividend.high, float 0x386C000000000000, float %quotient.high, float 0x37F0000000000000)
  %partial = insertvalue { double, i1 } poison, double %quotient, 0
  %result = insertvalue { double, i1 } %partial, i1 %is_doubtful, 1
  ret { double, i1 } %result
}

; NaN counts as small.
define i1 @is_either_small(float %left, float %left_limit, float %right, float %right_limit) alwaysinline {
  %left.magnitude = call float @llvm.fabs.f32(float %left)
  %right.magnitude = call float @llvm.fabs.f32(float %right)
  %is_left_small = fcmp ult float %left.magnitude, %left_limit
  %is_right_small = fcmp ult float %right.magnitude, %right_limit
  %is_small = or i1 %is_left_small, %is_right_small
  ret i1 %is_small
}

; A dividend of zero is common, and costs ptxas's division a long subroutine.
define float @correct_quotient.f32(float %dividend, float %divisor, float %reciprocal, float %estimate, i1 %is_doubtful) alwaysinline {
entry:
  br i1 %is_doubtful, label %doubtful, label %done
doubtful:
  %product = fmul float %dividend, %reciprocal
  %is_zero = fcmp oeq float %dividend, 0.0
  %is_number = fcmp ord float %product, 0.0
  %is_exact = and i1 %is_zero, %is_number
  br i1 %is_exact, label %done, label %divide
divide:
  %quotient = fdiv float %dividend, %divisor
  br label %done
done:
  %result = phi float [ %estimate, %entry ], [ %product, %doubtful ], [ %quotient, %divide ]
  ret float %result
}

define double @correct_quotient.f64(double %dividend, double %divisor, double %reciprocal, double %estimate, i1 %is_doubtful) alwaysinline {
entry:
  br i1 %is_doubtful, label %doubtful, label %done
doubtful:
  %product = fmul double %dividend, %reciprocal
  %is_zero = fcmp oeq double %dividend, 0.0
  %is_number = fcmp ord double %product, 0.0
  %is_exact = and i1 %is_zero, %is_number
  br i1 %is_exact, label %done, label %divide
divide:
  %quotient = fdiv double %dividend, %divisor
  br label %done
done:
  %result = phi double [ %estimate, %entry ], [ %product, %doubtful ], [ %quotient, %divide ]
  ret double %result
}

; The estimate is exact for a finite `x` of at least 2^-101.
define { float, i1 } @estimate_root.f32(float %x) alwaysinline {
  %inverse = call float asm "rsqrt.approx.ftz.f32 $0, $1;", "=f,f"(float %x) memory(none) nounwind willreturn
  %product = fmul float %x, %inverse
  %half = fmul float %inverse, 0.5
  %negated = fneg float %product
  %residual = call float @llvm.fma.f32(float %negated, float %product, float %x)
  %root = call float @llvm.fma.f32(float %residual, float %half, float %product)
  %bits = bitcast float %x to i32
  %offset = sub i32 %bits, u0x0d000000
  %is_doubtful = icmp uge i32 %offset, u0x72800000
  %partial = insertvalue { float, i1 } poison, float %root, 0
  %result = insertvalue { float, i1 } %partial, i1 %is_doubtful, 1
  ret { float, i1 } %result
}

define float @correct_root.f32(float %x, float %estimate, i1 %is_doubtful) alwaysinline {
entry:
  br i1 %is_doubtful, label %doubtful, label %done
doubtful:
  %root = call float @llvm.sqrt.f32(float %x)
  br label %done
done:
  %result = phi float [ %estimate, %entry ], [ %root, %doubtful ]
  ret float %result
}
