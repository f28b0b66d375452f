; A store sinks below the next iteration's load of its array, but not below that iteration's store.
; check: %first = load i32
; nextln: %second = load i32
; nextln: store i32 %first
; nextln: store i32 %second
; nextln: %own = load i32
; not: call void @nvptx.iteration_boundary
; check: ret void
declare ptr @nvptx.no_alias_in_loop(ptr, i1) memory(none) nounwind willreturn speculatable
declare void @nvptx.iteration_boundary() memory(inaccessiblemem: readwrite) nounwind willreturn

define void @kernel(ptr %params) {
entry:
  $LOAD_PARAMS
  %written = call ptr @nvptx.no_alias_in_loop(ptr %y, i1 true)
  %written.1 = getelementptr i32, ptr %written, i64 %stride
  %written.2 = getelementptr i32, ptr %written.1, i64 %start
  %first = load i32, ptr %written
  store i32 %first, ptr %written
  call void @nvptx.iteration_boundary()
  %second = load i32, ptr %written.1
  store i32 %second, ptr %written.1
  %own = load i32, ptr %written.2
  ret void
}
