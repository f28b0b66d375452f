; An out-of-line function loads the state's address from shared memory.
; check: define void @kernel
; check: call void @store_team_state_address(ptr %state)
; check: define void @update_state
; check: call ptr @load_team_state_address()
declare ptr @nvptx.get_team_state() memory(none) nounwind willreturn
declare void @nvptx.set_team_state(ptr) convergent nounwind

define void @kernel(ptr %params) {
  %state = alloca i32
  call void @nvptx.set_team_state(ptr %state)
  call void @update_state()
  ret void
}

define void @update_state() noinline {
  %address = call ptr @nvptx.get_team_state()
  store i32 1, ptr %address
  ret void
}
