; A load of the written array does not move above a store, so its division has no partner.
; check: %first = fdiv float
; nextln: store float
; check: %second = fdiv float
define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %a = load float, ptr %x
  %b = load float, ptr %y
  %first = fdiv float %a, %b
  store float %first, ptr %y
  %address = getelementptr inbounds float, ptr %y, i64 %stride
  %c = load float, ptr %address
  %second = fdiv float %c, %a
  store float %second, ptr %address
  ret void
}
