; command: llc -filetype=obj -mtriple=x86_64-linux-gnu
; error: unsupported: an alignment of over 64 KiB in inline assembly

define void @f() {
  call void asm sideeffect ".p2align 30", ""()
  ret void
}
