; As in llc, a function's processor wins over -mcpu, and -mattr over a function's features.
; command: llc -mtriple=x86_64-linux-gnu -mcpu=haswell
; check: of_processor:
; check-not: popcnt
; check: of_features:
; check: popcnt

; command: llc -mtriple=x86_64-linux-gnu -mattr=-popcnt
; check-not: popcnt

; command: llc -mtriple=aarch64-linux-gnu
; check: ldadd

; command: llc -mtriple=aarch64-linux-gnu -mattr=-lse
; check-not: ldadd

define i32 @of_processor(i32 %x) "target-cpu"="x86-64" {
  %count = call i32 @llvm.ctpop.i32(i32 %x)
  ret i32 %count
}

define i32 @of_features(ptr %p) "target-features"="+popcnt,+lse" {
  %x = atomicrmw add ptr %p, i32 1 monotonic
  %count = call i32 @llvm.ctpop.i32(i32 %x)
  ret i32 %count
}
