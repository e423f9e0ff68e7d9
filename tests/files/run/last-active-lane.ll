; For AArch64, llc picks the wrong lane here. For ARM, and for i686 without SSE2, it crashes.
; llvm-fails: aarch64 i686 arm

; run: @last_active(0x0102030405060708, 0x12) == 4
; run: @last_active(0x0102030405060708, 0) == 99
define i8 @last_active(i64 %x, i8 %bits) {
  %v = bitcast i64 %x to <8 x i8>
  %mask = bitcast i8 %bits to <8 x i1>
  %y = call i8 @llvm.experimental.vector.extract.last.active.v8i8(<8 x i8> %v, <8 x i1> %mask, i8 99)
  ret i8 %y
}
