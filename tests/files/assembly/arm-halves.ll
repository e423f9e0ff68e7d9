; Nothing comes between templates that stay in ARM state: llvm-mc would pad at an `.arm`.
; command: llc -mtriple=armv7-linux-gnueabi
; check: .short 0xf000
; check-not: .arm
; check: .short 0xe320

define void @nop() {
  call void asm sideeffect ".short 0xf000", ""()
  call void asm sideeffect ".short 0xe320", ""()
  ret void
}
