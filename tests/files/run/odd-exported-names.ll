; Symbols that the linker sees keep their names, however code refers to them.
; run: @sum() == 31

@"a,b;c" = global i32 1
@"%rax" = dso_local global i32 2
@"quote\22 back\5Cslash" = thread_local global i32 4
@"absent;\22" = extern_weak global i32
@"table," = global ptr @"call\22me"

define weak i32 @"call\22me"(i32 %x) {
  ret i32 %x
}

define i32 @sum() {
  %a = load i32, ptr @"a,b;c"
  %b = load i32, ptr @"%rax"
  %c = load i32, ptr @"quote\22 back\5Cslash"
  %is_absent = icmp eq ptr @"absent;\22", null
  %eight = select i1 %is_absent, i32 8, i32 0
  %d = call i32 @"call\22me"(i32 %eight)
  %callee = load ptr, ptr @"table,"
  %e = call i32 %callee(i32 16)
  %ab = or i32 %a, %b
  %abc = or i32 %ab, %c
  %de = or i32 %d, %e
  %all = or i32 %abc, %de
  ret i32 %all
}
