; Only the call knows what its callee needs.
; command: llc -mtriple=aarch64-linux-gnu
; error: unsupported: a call of a function with the attribute 'aarch64_pstate_sm_enabled'

define void @f(ptr %streaming) "target-features"="+sme" {
  call void %streaming() "aarch64_pstate_sm_enabled"
  ret void
}
