# A shared build would link, judging by the objects of any build: the library hides no public
# function, and nothing that the objects in USERS need of it.

cmake_minimum_required(VERSION 3.25)

# Sets <result> to xferkit's mangled names that match "<binding> <visibility> <section>".
function(symbols_of result objects pattern)
  list(FILTER objects EXCLUDE REGEX "\\.[gp]ch$")
  execute_process(COMMAND readelf --wide --symbols ${objects} COMMAND grep -E " ${pattern} _Z[A-Za-z]*7xferkit"
    OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "_Z[^\n]+" names "${listing}")
  set(${result} ${names} PARENT_SCOPE)
endfunction()

symbols_of(hidden "${LIBRARY}" "GLOBAL +HIDDEN +[0-9]+")
if(USERS)
  symbols_of(needed "${USERS}" "GLOBAL +[A-Z]+ +UND")
endif()

foreach(name IN LISTS hidden)
  if(name IN_LIST needed OR NOT name MATCHES "^_Z[A-Z]*7xferkit6detail")
    list(APPEND missing ${name})
  endif()
endforeach()
if(missing)
  execute_process(COMMAND c++filt ${missing})
  message(FATAL_ERROR "the declarations of these need XFERKIT_EXPORT")
endif()
