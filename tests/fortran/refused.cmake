# What would give a wrong result does not compile: a view of what could be a temporary, or of what
# the compiler thinks that no call changes, and a copy of what is not plain numbers of one type.

function(check_statement statement expected)
  file(WRITE view.f90 "use xferkit
type field; real, allocatable :: values(:); end type
type(field) :: x, y
real, target :: aimed(4)
real :: plain(4)
integer :: whole(4)
type(xk_context) :: gpu
type(xk_view) :: made
${statement}
end
")
  execute_process(COMMAND ${COMPILER} -I${MODULES} -c view.f90
    RESULT_VARIABLE status ERROR_VARIABLE errors)
  if(NOT status EQUAL expected OR errors MATCHES "internal compiler error")
    message(SEND_ERROR "${statement} gave the status ${status}:\n${errors}")
  endif()
endfunction()

check_statement("made = xk_view(aimed(4:1:-2))" 0)
check_statement("made = xk_view(plain)" 1)
check_statement("made = xk_view(aimed + 1)" 1)
check_statement("made = xk_view(aimed([1, 3]))" 1)
check_statement("call xk_copy(gpu, x%values, plain)" 0)
check_statement("call xk_copy(gpu, x, y)" 1)
check_statement("call xk_copy(gpu, whole, plain)" 1)
check_statement("call xk_copy(gpu, made, plain)" 1)
check_statement("call xk_copy(gpu, aimed, plain([4, 3, 2, 1]))" 1)
