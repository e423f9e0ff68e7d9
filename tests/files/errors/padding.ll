; command: llc -filetype=obj -mtriple=x86_64-linux-gnu
; error: more than 512 MiB of zeros and padding

; At the start of a section, an alignment takes no room.
; command: llc -filetype=obj -mtriple=x86_64-linux-gnu -function-sections
; check: .text.aligned

define void @first() {
  ret void
}

define void @aligned() align 1073741824 {
  ret void
}
