; Which attributes a call has, and what they do to integers of several registers.

; The declaration is of another type than the call, so its `byval` does not apply.
declare void @strlen(ptr byval([4 x i64]))
@text = private constant [32 x i8] c"seven..\00........................"

; run: @miscast() == 7
define i32 @miscast() {
  %length = call i32 @strlen(ptr @text)
  ret i32 %length
}

; These are called at narrower types, to show all the bits that arrive.
define i64 @whole(i64 %x) noinline {
  ret i64 %x
}

define i64 @top(i128 %x) noinline {
  %high = lshr i128 %x, 64
  %top = trunc i128 %high to i64
  ret i64 %top
}

; run: @argument_48(0x800000000001) == 0xffff800000000001
; run: @argument_48(0xffff700000000001) == 0x700000000001
define i64 @argument_48(i64 %x) {
  %narrow = trunc i64 %x to i48
  %seen = call i64 @whole(i48 signext %narrow)
  ret i64 %seen
}

; run: @argument_112(-5) == -1
; run: @argument_112(5) == 0
define i64 @argument_112(i64 %x) {
  %narrow = sext i64 %x to i112
  %seen = call i64 @top(i112 signext %narrow)
  ret i64 %seen
}

define signext i48 @narrowed(i64 %x) noinline {
  %narrow = trunc i64 %x to i48
  ret i48 %narrow
}

; run: @result_48(0x800000000001) == 0xffff800000000001
define i64 @result_48(i64 %x) {
  %seen = call i64 @narrowed(i64 %x)
  ret i64 %seen
}

; A call that states only an alignment still copies what its callee takes by value.
; run: @keeps_original() == 1
define void @overwrite(ptr byval([32 x i32]) %copy) noinline {
  store volatile i32 2, ptr %copy
  ret void
}

define i32 @keeps_original() {
  %original = alloca [32 x i32]
  store volatile i32 1, ptr %original
  call void @overwrite(ptr alignstack(4) %original)
  %kept = load volatile i32, ptr %original
  ret i32 %kept
}
