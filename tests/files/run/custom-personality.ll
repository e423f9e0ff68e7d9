; The unwinder calls a personality of one's own even in a frame that has no landing pad.
; link: -lstdc++
; run: @consulted() == 1

@_ZTIi = external constant ptr
@was_called = internal global i32 0

declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()

; The arguments differ from one ABI to the next, and fit six words in each.
define i32 @wrapped__gxx_personality_v0(ptr %a, ptr %b, ptr %c, ptr %d, ptr %e, ptr %f) {
  store volatile i32 1, ptr @was_called
  %verdict = call i32 @__gxx_personality_v0(ptr %a, ptr %b, ptr %c, ptr %d, ptr %e, ptr %f)
  ret i32 %verdict
}

define void @watched() noinline personality ptr @wrapped__gxx_personality_v0 {
  %object = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %object, ptr @_ZTIi, ptr null)
  unreachable
}

define i32 @consulted() personality ptr @__gxx_personality_v0 {
  invoke void @watched() to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  %object = extractvalue { ptr, i32 } %caught, 0
  call ptr @__cxa_begin_catch(ptr %object)
  call void @__cxa_end_catch()
  br label %done
done:
  %seen = load volatile i32, ptr @was_called
  ret i32 %seen
}
