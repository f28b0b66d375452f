; The host's branch is removed, operations that the back end gets wrong become calls, and what a GPU
; cannot run is marked.
; check: @"nvptx.mutable:counter" = external
; check: define void @kernel
; not: @host_only
; check: call float @fmodf(float %x, float %x)
; nextln: call i128 @"as:llvm.fptoui.sat.i128.f32"
; check: call void @"nvptx.unsupported:reaches inline assembly
; not: x86-64
@counter = internal global i128 0
@_ZN6device10primitives6IS_GPU17h0123456789abcdefE = external global i8

define void @kernel(float %x) "target-cpu"="x86-64" {
  %is_gpu = call i1 @_ZN6device10primitives6is_gpu17h0123456789abcdefE()
  br i1 %is_gpu, label %device, label %host
host:
  call void @host_only()
  ret void
device:
  %byte = load i8, ptr @_ZN6device10primitives6IS_GPU17h0123456789abcdefE
  %inlined_is_gpu = trunc i8 %byte to i1
  br i1 %inlined_is_gpu, label %body, label %host
body:
  %remainder = frem float %x, %x
  %integer = fptoui float %remainder to i128
  store i128 %integer, ptr @counter
  call void asm sideeffect "cpuid", ""()
  ret void
}

declare i1 @_ZN6device10primitives6is_gpu17h0123456789abcdefE()
declare void @host_only()
