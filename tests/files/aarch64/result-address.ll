; The address of a result is in x8, unless `inreg` makes it an ordinary argument.
; command: llc -mtriple=aarch64-linux-gnu
; check: str x0, [x8]
; check: str x1, [x0]

define void @usual(ptr sret(i64) %result, i64 %x) {
  store i64 %x, ptr %result
  ret void
}

define void @in_register(ptr inreg sret(i64) %result, i64 %x) {
  store i64 %x, ptr %result
  ret void
}
