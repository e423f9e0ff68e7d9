; ARM's constraints and modifiers.
; targets: arm

; run: @shifted(5, 3) == 1053
define i32 @shifted(i32 %a, i32 %b) {
  %sum = call i32 asm "add $0, $1, $2, lsl $3 @ a comment\0A\09add $0, $0, $4", "=&r,r,l,M,I"(i32 %a, i32 %b, i32 3, i32 1024)
  ret i32 %sum
}

; The pair is even although the value arrives after another.
; run: @through_memory(7, 0x1122334455667788) == 0x112233445566778f
define i64 @through_memory(i32 %step, i64 %value) {
  %slot = alloca i64, align 8
  call void asm sideeffect "strd $1, ${1:H}, $0", "=*Q,r,r"(ptr elementtype(i64) %slot, i64 %value, i32 %step)
  %found = call i64 asm sideeffect "ldrexd $0, ${0:H}, [$1]", "=&r,r,~{memory}"(ptr %slot)
  %sum = call i64 asm "adds ${0:Q}, ${0:Q}, $2\0A\09adc ${0:R}, ${0:R}, #0", "=r,0,r,~{cc}"(i64 %found, i32 %step)
  ret i64 %sum
}

; run: @named(20, 22) == 62
define i32 @named(i32 %a, i32 %b) {
  %sum = call i32 asm "mov lr, r7\0A\09mov r2, r0\0A\09add r4, lr, r2", "={r4},{r7},{r0},~{lr},~{r2}"(i32 %a, i32 %b)
  %all = add i32 %sum, %a
  ret i32 %all
}

; This is how Rust writes `clobber_abi("C")`, with fewer float registers.
; run: @clobber_abi(20, 2) == 42
define i32 @clobber_abi(i32 %x, i32 %kept) {
  %all = call { i32, i32, i32, i32, i32, i32 } asm sideeffect "mov lr, r0\0A\09mov r1, #0\0A\09add r0, lr, lr", "={r0},={r1},={r2},={r3},={r12},={lr},{r0},~{s0},~{d16},~{cc},~{memory}"(i32 %x)
  %twice = extractvalue { i32, i32, i32, i32, i32, i32 } %all, 0
  %sum = add i32 %twice, %kept
  ret i32 %sum
}
