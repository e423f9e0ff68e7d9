; command: llc -O2 -mtriple=aarch64-w64-windows-gnu
; check: .section "table$m","dw"
; check-not: "dr"
; check: fixed:
; check: thread_block:
; check: mov x0, x18
; check: method:
; check: mov x0, x1
; check: .section .drectve
; check: /DEFAULTLIB:ws2_32.lib
;
; command: llc -O2 -mtriple=aarch64-w64-windows-gnu
; check: .weak hook

$fallback = comdat any

; Linkers would part the two if their sections differed.
@changing = global i64 1, section "table$m"
@fixed = constant i64 2, section "table$m"

; No linker merges these, so their distance is known.
@first = private unnamed_addr constant i32 1
@second = private unnamed_addr constant i32 2
@distance = global i64 sub (i64 ptrtoint (ptr @second to i64), i64 ptrtoint (ptr @first to i64))

define i64 @thread_block() {
  %block = call i64 @llvm.read_register.i64(metadata !{!"x18"})
  ret i64 %block
}

; The address of the result is returned.
define void @method(ptr %this, ptr inreg sret(i64) %result) {
  store i64 1, ptr %result
  ret void
}

@hook = weak alias void (), ptr @fallback

define linkonce_odr void @fallback() comdat {
  ret void
}

!llvm.linker.options = !{!0}
!0 = !{!"/DEFAULTLIB:ws2_32.lib"}
