; A local function may have a convention of its own, as long as it is only called.
; command: llc -mtriple=x86_64-linux-gnu -mattr=+avx
; check: caller:
; check: call rarely
; check: call wide

@llvm.used = appending global [1 x ptr] [ptr @rarely], section "llvm.metadata"
@pointer = global ptr @narrow

define internal preserve_mostcc void @rarely() {
  ret void
}

define internal void @wide(<8 x i32> %v) {
  ret void
}

define internal void @narrow(<4 x i32> %v) {
  ret void
}

define void @caller() {
  call preserve_mostcc void @rarely()
  call void @wide(<8 x i32> zeroinitializer)
  ret void
}
