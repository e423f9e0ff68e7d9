; The intrinsics that move lanes. Vectors of bytes come and go as integers.

; run: @reverse(0x0102030405060708) == 0x0807060504030201
define i64 @reverse(i64 %x) {
  %v = bitcast i64 %x to <8 x i8>
  %r = call <8 x i8> @llvm.vector.reverse.v8i8(<8 x i8> %v)
  %y = bitcast <8 x i8> %r to i64
  ret i64 %y
}

; run: @steps() == 0x0706050403020100
define i64 @steps() {
  %r = call <8 x i8> @llvm.stepvector.v8i8()
  %y = bitcast <8 x i8> %r to i64
  ret i64 %y
}

; run: @move_pair(0x0102030405060708) == 0x0102030401020708
define i64 @move_pair(i64 %x) {
  %v = bitcast i64 %x to <8 x i8>
  %pair = call <2 x i8> @llvm.vector.extract.v2i8.v8i8(<8 x i8> %v, i64 6)
  %r = call <8 x i8> @llvm.vector.insert.v8i8.v2i8(<8 x i8> %v, <2 x i8> %pair, i64 2)
  %y = bitcast <8 x i8> %r to i64
  ret i64 %y
}

; run: @active(5, 8) == 7
; run: @active(9, 8) == 0
; run: @active(0, 100) == 0xff
define i32 @active(i32 %base, i32 %count) {
  %mask = call <8 x i1> @llvm.get.active.lane.mask.v8i1.i32(i32 %base, i32 %count)
  %bits = bitcast <8 x i1> %mask to i8
  %y = zext i8 %bits to i32
  ret i32 %y
}

; run: @first_set(0x0100000400000000) == 4
; run: @first_set(0) == 8
define i32 @first_set(i64 %x) {
  %v = bitcast i64 %x to <8 x i8>
  %mask = icmp ne <8 x i8> %v, zeroinitializer
  %y = call i32 @llvm.experimental.cttz.elts.i32.v8i1(<8 x i1> %mask, i1 false)
  ret i32 %y
}

; run: @compress(0x0102030405060708, 0x52) == 0x0909090909020407
define i64 @compress(i64 %x, i8 %bits) {
  %v = bitcast i64 %x to <8 x i8>
  %mask = bitcast i8 %bits to <8 x i1>
  %r = call <8 x i8> @llvm.experimental.vector.compress.v8i8(<8 x i8> %v, <8 x i1> %mask, <8 x i8> splat (i8 9))
  %y = bitcast <8 x i8> %r to i64
  ret i64 %y
}

; run: @compress_then_expand(0x0102030405060708, 0x52, 0x0d) == 0x0909090902040907
define i64 @compress_then_expand(i64 %x, i8 %from, i8 %to) {
  %place = alloca i64
  %v = bitcast i64 %x to <8 x i8>
  %taken = bitcast i8 %from to <8 x i1>
  %given = bitcast i8 %to to <8 x i1>
  call void @llvm.masked.compressstore.v8i8(<8 x i8> %v, ptr %place, <8 x i1> %taken)
  %r = call <8 x i8> @llvm.masked.expandload.v8i8(ptr %place, <8 x i1> %given, <8 x i8> splat (i8 9))
  %y = bitcast <8 x i8> %r to i64
  ret i64 %y
}

; A lane that is off is not read, though its pointer is null.
; run: @gather(7) == 12
define i32 @gather(i32 %x) {
  %place = alloca [2 x i32]
  %both = getelementptr i32, ptr %place, <2 x i64> <i64 1, i64 0>
  %second = extractelement <2 x ptr> %both, i32 0
  store i32 %x, ptr %second
  %pointers = insertelement <2 x ptr> %both, ptr null, i32 1
  %mask = icmp ne <2 x ptr> %pointers, zeroinitializer
  %r = call <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr> align 4 %pointers, <2 x i1> %mask, <2 x i32> splat (i32 5))
  %y = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %r)
  ret i32 %y
}
