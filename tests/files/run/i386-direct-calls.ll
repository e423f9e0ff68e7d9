; A call that sets up no base must not go through a stub, even in a position-independent program.
; targets: i686
; link: -pie -Wl,-z,notext
; stdout: direct

@text = private constant [7 x i8] c"direct\00"

declare dso_local i32 @puts(ptr)

define i32 @main() {
  call void asm sideeffect "xorl %ebx, %ebx", "~{ebx},~{flags}"()
  call i32 @puts(ptr @text)
  ret i32 0
}
