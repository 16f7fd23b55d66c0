set(NO_COUNT "float* x" a_pointer_needs_its_number_of_elements)
set(VOID "void* x" "void has no elements")
set(NESTED "std::vector<std::vector<float>>& x" "xferkit::list")
list(GET ${SLIP} 0 parameter)
list(GET ${SLIP} 1 remedy)
set(arguments x)
if(SLIP MATCHES "^VOID")
  set(arguments "x, 4")
endif()

file(WRITE slip_${SLIP}.cpp "#include <xferkit/job.hpp>
auto slip(${parameter}) { return xferkit::job(\"slip\", 4, xferkit::in(${arguments}).split()); }\n")
list(FILTER INCLUDES EXCLUDE REGEX "^$")
list(TRANSFORM INCLUDES PREPEND -I)
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C
    ${COMPILER} -std=c++17 -fsyntax-only ${INCLUDES} slip_${SLIP}.cpp
  ERROR_VARIABLE output)
string(REGEX MATCHALL "error: [^\n;]*" errors "${output}")
list(LENGTH errors count)
if(NOT count EQUAL 1 OR NOT errors MATCHES "${remedy}")
  message(FATAL_ERROR "expected one error with '${remedy}', but got:\n${output}")
endif()
