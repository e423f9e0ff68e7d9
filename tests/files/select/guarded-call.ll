; A forbidden call is no error where LLVM would drop it even without optimisation.
; command: llc -O0
; check: checked:

declare void @too_large() "dontcall-error"="at most 8"

define void @checked(i32 %size) {
  %is_known = call i1 @llvm.is.constant.i32(i32 %size)
  br i1 %is_known, label %bad, label %good

bad:
  call void @too_large()
  br label %good

good:
  ret void
}
