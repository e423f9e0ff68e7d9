; A value cannot be taken from a register that is never allocated.
; command: llc -mtriple=aarch64-linux-gnu
; error: a use of the result '={x17}' of inline assembly

define i64 @f() {
  %both = call { i64, i64 } asm "mov x17, #1", "={lr},={x17}"()
  %second = extractvalue { i64, i64 } %both, 1
  ret i64 %second
}
