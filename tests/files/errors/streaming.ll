; The call would have to switch the processor's mode.
; command: llc -mtriple=aarch64-linux-gnu
; error: unsupported: a call of a function with the attribute 'aarch64_pstate_sm_enabled'

declare void @streaming() "aarch64_pstate_sm_enabled"

define void @f() "target-features"="+sme" {
  call void @streaming() "aarch64_pstate_sm_enabled"
  ret void
}
