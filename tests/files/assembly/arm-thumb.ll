; Assembly may end in Thumb state, and our code goes on in ARM state.
; targets: arm
; run: @sum() == 12
; run: @one_past_thumb() == 1

module asm ".text; .thumb; .globl seven; .hidden seven; .type seven, %function; .thumb_func"
module asm "seven: movs r0, #7; bx lr"

@address = global ptr @seven

declare hidden i32 @seven()

define i32 @five() naked noinline {
  call void asm sideeffect "adr r0, 1f + 1; bx r0; .thumb; 1: movs r0, #5; bx lr", ""()
  unreachable
}

define i32 @sum() {
  %a = call i32 @seven()
  %b = call i32 @five()
  %sum = add i32 %a, %b
  ret i32 %sum
}

; The address of a function in Thumb state is odd already.
define i32 @one_past_thumb() {
  %start = load volatile i32, ptr @address
  %distance = sub i32 ptrtoint (ptr getelementptr (i8, ptr @seven, i32 1) to i32), %start
  ret i32 %distance
}
