; A variadic thunk passes on the address of the result too, although it makes a call first.
; targets: aarch64
; run: @through_thunk(5) == 12

define void @add(ptr sret(i64) %sum, i64 %a, i64 %b) noinline {
  %both = add i64 %a, %b
  store i64 %both, ptr %sum
  ret void
}

define void @spoil() noinline {
  call void asm sideeffect "mov x8, xzr", "~{x8}"()
  ret void
}

define void @thunk(i64 %a, ...) noinline "thunk" {
  call void @spoil()
  musttail call void (i64, ...) @add(i64 %a, ...)
  ret void
}

define i64 @through_thunk(i64 %a) {
  %sum = alloca i64
  call void @thunk(ptr sret(i64) %sum, i64 %a, i64 7)
  %result = load i64, ptr %sum
  ret i64 %result
}
