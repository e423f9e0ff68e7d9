; Features that change the convention or promise a protection count on the command line too.
; command: llc -mtriple=x86_64-linux-gnu -mattr=+soft-float
; error: unsupported: the feature '+soft-float'

; command: llc -mtriple=x86_64-linux-gnu -mattr=+retpoline-indirect-calls
; error: unsupported: the feature '+retpoline-indirect-calls'

; command: llc -mtriple=i686-linux-gnu -mattr=-x87
; error: unsupported: the feature '-x87'

; For an older processor, other compilers pass vectors on the stack.
; command: llc -mtriple=i686-linux-gnu
; error: :23:1: error: unsupported: passing a vector for a processor without SSE2

define float @scalar(float %x) "target-cpu"="i686" {
  ret float %x
}

define <4 x i32> @extended(<4 x i32> %x) "target-cpu"="i686" "target-features"="+sse3" {
  ret <4 x i32> %x
}

define <4 x i32> @old(<4 x i32> %x) "target-cpu"="i686" "target-features"="+x87" {
  ret <4 x i32> %x
}
