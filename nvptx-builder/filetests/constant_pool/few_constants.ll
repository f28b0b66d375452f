; One constant does not pay for the cache miss.
; not: addrspace(4)
; check: fmul double %x, 1.000000e-01

define double @kernel(double %x) {
  %product = fmul double %x, 0.1
  ret double %product
}
