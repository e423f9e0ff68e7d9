; All uses of a frozen value agree, though each may do the operation before the freeze again.

define void @shuffle_registers(i32 %a, i32 %b, i32 %c, i32 %d) noinline {
  %text = alloca [64 x i8]
  call i32 (ptr, ptr, ...) @sprintf(ptr %text, ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

@format = private constant [9 x i8] c"%d%d%d%d\00"
declare i32 @sprintf(ptr, ptr, ...)

; run: @comparison(1, 7, 9) == 0
; run: @comparison(8, 7, 9) == 0
; run: @comparison(100, 7, 9) == 0
; run: @comparison(100, 700, 900) == 0
; run: @comparison(0x40000000, 0x50000000, 0x60000000) == 0
define i32 @comparison(i32 %x, i32 %yes, i32 %no) {
  %is_below = icmp ult i32 poison, %x
  %flag = freeze i1 %is_below
  %first = select i1 %flag, i32 %yes, i32 %no
  call void @shuffle_registers(i32 1, i32 2, i32 3, i32 4)
  %second = select i1 %flag, i32 %no, i32 %yes
  %both = add i32 %first, %second
  %sum = add i32 %yes, %no
  %difference = sub i32 %both, %sum
  ret i32 %difference
}

; run: @sum() == 2
define i32 @sum() {
  %place = alloca i32
  %any = add i32 poison, 5
  %frozen = freeze i32 %any
  store volatile i32 %frozen, ptr %place
  call void @shuffle_registers(i32 1, i32 2, i32 3, i32 4)
  %more = add i32 %frozen, 2
  %stored = load volatile i32, ptr %place
  %difference = sub i32 %more, %stored
  ret i32 %difference
}

; run: @cast(1.5) == 0
define i32 @cast(float %x) {
  %places = alloca [2 x i32]
  %second = getelementptr i32, ptr %places, i32 1
  %any = bitcast float poison to i32
  %frozen = freeze i32 %any
  store i32 1, ptr %places
  store i32 2, ptr %second
  store i32 %frozen, ptr %places
  store i32 %frozen, ptr %second
  %a = load volatile i32, ptr %places
  %b = load volatile i32, ptr %second
  %difference = sub i32 %a, %b
  ret i32 %difference
}
