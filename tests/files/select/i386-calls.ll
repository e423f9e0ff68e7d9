; command: llc -O2 -mtriple=i686-linux-gnu
; check: lazy:
; check: call elsewhere@PLT
; check: variadic_result:
; check-not: ret $
; check: fast_words:
; check: movl 16(%esp), %eax
; check: after_long_double:
; check: movl 20(%esp), %eax
;
; command: llc -O2 -mtriple=i386-apple-darwin
; check: after_long_double:
; check: movl 24(%esp), %eax
; check: next_long_double:
; check-not: $-16

declare void @elsewhere()

; A jump through the global offset table would need the symbol as soon as the library is loaded.
define void @lazy() {
  tail call void @elsewhere()
  ret void
}

define void @variadic_result(ptr inreg sret(i32) %result, ...) {
  ret void
}

define fastcc i32 @fast_words(i32 %a, i128 %b, i32 %c) {
  ret i32 %c
}

; Darwin gives it 16 bytes, at a multiple of 4.
define i32 @after_long_double(i32 %a, x86_fp80 %b, i32 %c) {
  ret i32 %c
}

define x86_fp80 @next_long_double(ptr %list) {
  %value = va_arg ptr %list, x86_fp80
  ret x86_fp80 %value
}
