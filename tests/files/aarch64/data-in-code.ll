; Data in a template keeps its mapping symbol. These words look like a sequence that the linker
; would patch for the Cortex-A53: a load, and then a multiplication that accumulates.
; targets: aarch64
; link: -Wl,--fix-cortex-a53-835769
; run: @second_word() == 0x9b031041

define i32 @second_word() {
  %word = call i32 asm "ldr ${0:w}, 1f; b 2f; .word 0xf94000a6; 1: .word 0x9b031041; 2:", "=r"()
  ret i32 %word
}
