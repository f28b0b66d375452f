; With every use in the kernel, the state's address does not escape.
; check: %state = alloca i32
; nextln: store i32 1, ptr %state
; nextln: ret void
declare ptr @nvptx.get_team_state() memory(none) nounwind willreturn
declare void @nvptx.set_team_state(ptr) convergent nounwind

define void @kernel(ptr %params) {
  %state = alloca i32
  call void @nvptx.set_team_state(ptr %state)
  %address = call ptr @nvptx.get_team_state()
  store i32 1, ptr %address
  ret void
}
