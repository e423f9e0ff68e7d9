; A call's own `alignstack` places a variable argument, of which the declaration says nothing.
; targets: aarch64
; stdout: 1 2 3 4

declare void @show(i32, ...)

define i32 @main() {
  call void (i32, ...) @show(i32 9, [8 x double] zeroinitializer, double 0.0,
                             [4 x float] alignstack(16) [float 1.0, float 2.0, float 3.0, float 4.0])
  ret i32 0
}
