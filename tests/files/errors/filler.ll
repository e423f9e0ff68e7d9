; An object may not be mostly zeros that a few bytes of input ask for. Text only counts them.
; command: llc -filetype=obj -mtriple=x86_64-linux-gnu
; error: unsupported: an object file that stores more than 512 MiB of zeros and padding

; command: llc -filetype=obj -mtriple=aarch64-w64-windows-gnu
; error: more than 512 MiB of zeros and padding

; command: llc -filetype=obj -mtriple=i386-apple-darwin
; error: more than 512 MiB of zeros and padding

; command: llc -mtriple=x86_64-linux-gnu
; check: .zero 600000000

@zeros = constant [600000000 x i8] zeroinitializer
