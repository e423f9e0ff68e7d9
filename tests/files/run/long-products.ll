; Past sixteen words a product is made by a loop. Squaring fills every word of the factors.

; run: @i1088(0x9e3779b1, 0) == 0x6b8353
; run: @i1088(0x9e3779b1, 500) == 0x84144e2c
; run: @i1088(0x85ebca6b, 1056) == 0x9badc080
define i32 @i1088(i32 %seed, i32 %shift) {
entry:
  %x = zext i32 %seed to i1088
  %first = xor i1088 %x, -1
  br label %loop
loop:
  %value = phi i1088 [ %first, %entry ], [ %next, %loop ]
  %round = phi i32 [ 1, %entry ], [ %following, %loop ]
  %other = add i1088 %value, %x
  %product = mul i1088 %value, %other
  %next = add i1088 %product, %x
  %following = add i32 %round, 1
  %is_last = icmp eq i32 %round, 9
  br i1 %is_last, label %done, label %loop
done:
  %count = zext i32 %shift to i1088
  %shifted = lshr i1088 %next, %count
  %word = trunc i1088 %shifted to i32
  ret i32 %word
}

; run: @i1100(0x9e3779b1, 0) == 0x6b8353
; run: @i1100(0x9e3779b1, 500) == 0x84144e2c
; run: @i1100(0x85ebca6b, 1068) == 0x59badc
define i32 @i1100(i32 %seed, i32 %shift) {
entry:
  %x = zext i32 %seed to i1100
  %first = xor i1100 %x, -1
  br label %loop
loop:
  %value = phi i1100 [ %first, %entry ], [ %next, %loop ]
  %round = phi i32 [ 1, %entry ], [ %following, %loop ]
  %other = add i1100 %value, %x
  %product = mul i1100 %value, %other
  %next = add i1100 %product, %x
  %following = add i32 %round, 1
  %is_last = icmp eq i32 %round, 9
  br i1 %is_last, label %done, label %loop
done:
  %count = zext i32 %shift to i1100
  %shifted = lshr i1100 %next, %count
  %word = trunc i1100 %shifted to i32
  ret i32 %word
}
