source_filename = "a \22quoted\22 name"
target datalayout = "e-i64:64"
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl marker"
module asm "marker:"

%"a pair" = type { i8, %0 }
%0 = type <{ i16, [2 x <2 x float>] }>
%hidden = type opaque

$both = comdat any
$"odd name" = comdat largest

@both = linkonce_odr global %"a pair" { i8 -1, %0 <{ i16 7, [2 x <2 x float>] [<2 x float> splat (float 1.500000e+00), <2 x float> <float undef, float 0x7FF4000000000000>] }> }, comdat, align 8
@0 = private unnamed_addr constant [4 x i8] c"a\0A\FF\00", section ".rodata.odd"
@"caf\C3\A9" = weak hidden thread_local(initialexec) global i1 true, comdat($"odd name")
@elsewhere = external addrspace(3) global %hidden
@maybe = extern_weak global i8
@zeros = common dso_local global [1000 x i64] zeroinitializer, code_model "large", no_sanitize_address
@wide = global { i65, i128, i136 } { i65 -18446744073709551616, i128 170141183460469231731687303715884105727, i136 u0x8000000000000000000000000000000001 }
@floats = global { half, bfloat, double, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat 0xR3F80, double 0x3FD5555555555555, x86_fp80 0xK3FFF8000000000000001, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@numbers = global [2 x i16] [i16 -32768, i16 1], !kept !1 #0
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @pick to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@slot = global ptr getelementptr inbounds inrange(-2, 2) ([2 x i16], ptr @numbers, i32 0, i32 1)
@pointers = global [3 x ptr] [ptr null, ptr no_cfi @pick, ptr addrspacecast (ptr addrspace(3) @elsewhere to ptr)]

@1 = internal alias i8, ptr @0
@second = protected alias i16, getelementptr inbounds nuw (i8, ptr @numbers, i64 2)

@picked = ifunc void (), ptr @pick

define internal fastcc nonnull ptr @pick() #1 section ".text.rare" align 32 gc "shadow-stack" prefix i32 5 prologue i8 -112 {
  ret ptr @pick
}

declare cc42 range(i8 -3, 9) zeroext i8 @takes(ptr align 4 byval(%0), ptr captures(address, ret: address, provenance) dereferenceable(8) initializes((0, 4), (6, 8)), float nofpclass(nan pinf), ...) local_unnamed_addr #2

attributes #0 = { "bss-section"="mine" }
attributes #1 = { alignstack=16 memory(read, argmem: readwrite) nounwind uwtable(sync) "bare" }
attributes #2 = { cold }

!list = !{!0, !1}

!0 = distinct !{!0, null, !"text\00", i64 -2, double 2.500000e-01, ptr @both}
!1 = !{!2}
!2 = !{}
