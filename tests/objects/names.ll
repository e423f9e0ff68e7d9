; Names that an assembler takes in a declaration, but not in an operand.

; a,b; = global object default .data aw 1:01
@"a,b;" = global i8 1
; %rax = weak object hidden .data aw 1:02
@"%rax" = weak hidden global i8 2
; q\"b\\t\t = global object default s@,;x aw 1:03
@"q\22b\5Ct\09" = global i8 3, section "s@,;x"
; c,d = global object default common 1
@"c,d" = common global i8 0
; e@f = global object default .data aw 1:01
@"e@f" = alias i8, ptr @"a,b;"

; uses = global object default .data aw 16:00000000000000000000000000000000 0=1(old@V1+0) 8=1(w\"+0)
@uses = global [2 x ptr] [ptr @"old@V1", ptr @"w\22"]
; old@V1 = global notype default undefined 0
declare void @"old@V1"()
; w\" = weak notype default undefined 0
@"w\22" = extern_weak global i8
; t;ls = global tls default undefined 0
@"t;ls" = external thread_local global i8

define ptr @code() {
  call void @"old@V1"()
  ret ptr @"t;ls"
}
