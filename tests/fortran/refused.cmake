# A view of what could be a temporary, or of what the compiler thinks that no call changes, does not
# compile.

function(check_view argument expected)
  file(WRITE view.f90 "use xferkit
real, target :: aimed(4)
real :: plain(4)
type(xk_view) :: made
made = xk_view(${argument})
end
")
  execute_process(COMMAND ${COMPILER} -I${MODULES} -c view.f90
    RESULT_VARIABLE status ERROR_VARIABLE errors)
  if(NOT status EQUAL expected)
    message(SEND_ERROR "xk_view(${argument}) gave the status ${status}:\n${errors}")
  endif()
endfunction()

check_view("aimed(4:1:-2)" 0)
check_view("plain" 1)
check_view("aimed + 1" 1)
check_view("aimed([1, 3])" 1)
