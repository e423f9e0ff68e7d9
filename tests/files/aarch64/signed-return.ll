; The return address of a caller may be signed, and is given without its signature.
; targets: aarch64
; run: @strips(0x0012000000401000) == 0x401000

define i64 @callers_return() noinline "frame-pointer"="all" {
  %address = call ptr @llvm.returnaddress(i32 1)
  %bits = ptrtoint ptr %address to i64
  ret i64 %bits
}

define i64 @strips(i64 %signed) "frame-pointer"="all" {
  %place = call ptr @llvm.addressofreturnaddress.p0()
  %real = load volatile i64, ptr %place
  store volatile i64 %signed, ptr %place
  %found = call i64 @callers_return()
  store volatile i64 %real, ptr %place
  ret i64 %found
}
