; From ARMv8.4 an atomic load of 128 bits writes nothing, so it can read a constant.
; targets: aarch64
; run: @load() == 0x10000000000000002a

@fixed = constant i128 295147905179352825898, align 16
@address = global ptr @fixed

define i128 @load() "target-features"="+lse,+v8.4a" {
  %at = load volatile ptr, ptr @address
  %value = load atomic i128, ptr %at seq_cst, align 16
  ret i128 %value
}
