; Every way in which i386 code for Darwin finds an address.
target triple = "i386-apple-darwin9"

@format = private constant [18 x i8] c"%d %d %.1f %.1Lf\0A\00"
@numbers = global [3 x i32] [i32 1, i32 20, i32 300]
@last = constant ptr getelementptr (i32, ptr @numbers, i32 2)
@zero = internal global i32 0
@common = common global i32 0
@weak = weak global i32 4000
@missing = extern_weak global i32
@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @start, ptr null}]

declare i32 @printf(ptr, ...)

define internal void @start() {
  store i32 50000, ptr @zero
  store i32 600000, ptr @common
  ret void
}

define linkonce_odr double @scaled(double %x) {
  %y = fmul double %x, 2.5
  ret double %y
}

define i32 @pick(i32 %which) {
  switch i32 %which, label %other [i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d  i32 4, label %e]
a:
  %va = load i32, ptr getelementptr (i32, ptr @numbers, i32 1)
  ret i32 %va
b:
  %at = load volatile ptr, ptr @last
  %vb = load i32, ptr %at
  ret i32 %vb
c:
  %vc = load i32, ptr @weak
  ret i32 %vc
d:
  %vd = load i32, ptr @zero
  ret i32 %vd
e:
  %ve = load i32, ptr @common
  ret i32 %ve
other:
  ret i32 1
}

define i32 @main() sspreq {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %term = call i32 @pick(i32 %i)
  %more = add i32 %sum, %term
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 6
  br i1 %done, label %end, label %loop
end:
  %half = call double @scaled(double 3.0)
  call i32 (ptr, ...) @printf(ptr @format, i32 %more, ptr @missing, double %half, x86_fp80 0xK4000A000000000000000)
  ret i32 0
}
