; command: llc -mtriple=armv7-linux-gnueabi
; The sizes of wchar_t and of enums.
; check: .eabi_attribute 18, 2
; check: .eabi_attribute 26, 1
; The encoding of types states no size.
; check: .handlerdata
; check: .ascii "\377\220
; GNU as would give the retained section the other's unwind index.
; check: need llvm-mc
; check: .section shared,"axR"

@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"

declare i32 @__gxx_personality_v0(...)

define void @catches() section "shared" personality ptr @__gxx_personality_v0 {
  invoke void @kept() to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  br label %done
done:
  ret void
}

define void @kept() section "shared" {
  ret void
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"wchar_size", i32 2}
!1 = !{i32 1, !"min_enum_size", i32 1}
