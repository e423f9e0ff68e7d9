; Registers that are never allocated, as outputs that nothing reads.
; targets: aarch64

define i64 @double(i64 %x) {
  %twice = shl i64 %x, 1
  ret i64 %twice
}

; This is how Rust writes `clobber_abi("C")`, with fewer vector registers.
; run: @clobber_abi(20, 2) == 42
define i64 @clobber_abi(i64 %x, i64 %kept) {
  %all = call { i64, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, <2 x i64>, <2 x i64> } asm sideeffect alignstack "blr $23", "={x0},={x1},={x2},={x3},={x4},={x5},={x6},={x7},={x8},={x9},={x10},={x11},={x12},={x13},={x14},={x15},={x16},={x17},={x18},={lr},={v0},={v8},{x0},r,~{p0},~{ffr},~{cc},~{memory}"(i64 %x, ptr @double)
  %twice = extractvalue { i64, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, <2 x i64>, <2 x i64> } %all, 0
  %sum = add i64 %twice, %kept
  ret i64 %sum
}

; The template may name them, and a leaf still finds its way back.
; run: @named(40) == 42
define i64 @named(i64 %x) {
  %all = call { i64, i64, i64 } asm "add $0, $3, #1\0Aadd $2, x17, #1\0Amov $1, x30", "=&{x17},=r,=&{lr},r"(i64 %x)
  %sum = extractvalue { i64, i64, i64 } %all, 1
  ret i64 %sum
}

; run: @alone(3) == 3
define i64 @alone(i64 %x) {
  call i64 asm sideeffect "mov $0, #0", "={lr}"()
  ret i64 %x
}
