; Plain `ssp` guards arrays of 8 characters or more, unless the function names another size.
; command: llc -mtriple=x86_64-linux-gnu
; check: usual:
; check-not: __stack_chk_fail
; check: careful:
; check: __stack_chk_fail

declare void @fill(ptr)

define void @usual() ssp {
  %buffer = alloca [4 x i8]
  call void @fill(ptr %buffer)
  ret void
}

define void @careful() ssp "stack-protector-buffer-size"="4" {
  %buffer = alloca [4 x i8]
  call void @fill(ptr %buffer)
  ret void
}
