; A call of a function with C's attribute `error` is an error, if it is still there.
; command: llc -O0
; error: forbidden-call.ll:16:3: error: {{.*}}a call of @too_large, which is marked 'dontcall-error': at most 8

; command: build -O2 -filetype=asm
; check: small:
; check-not: too_large

declare void @too_large() "dontcall-error"="at most 8"

define internal void @check(i32 %size) {
  %fits = icmp ule i32 %size, 8
  br i1 %fits, label %good, label %bad

bad:
  call void @too_large()
  br label %good

good:
  ret void
}

define void @small() {
  call void @check(i32 4)
  ret void
}
