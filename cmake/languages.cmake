# Enables C and Fortran where something wants them and there is a compiler. The C library itself
# needs neither.

include(CheckLanguage)
set(xferkit_has_c OFF)
set(xferkit_has_fortran OFF)

if(XFERKIT_BUILD_C AND (XFERKIT_BUILD_FORTRAN OR XFERKIT_BUILD_EXAMPLES OR XFERKIT_BUILD_TESTS))
  check_language(C)
  if(CMAKE_C_COMPILER)
    enable_language(C)
    set(xferkit_has_c ON)
  else()
    message(STATUS "xferkit: there is no C compiler, so programs in C and Fortran are left out")
  endif()
endif()

if(xferkit_has_c AND XFERKIT_BUILD_FORTRAN)
  # Look again for one that was missing last time.
  if(NOT CMAKE_Fortran_COMPILER)
    unset(CMAKE_Fortran_COMPILER CACHE)
  endif()
  check_language(Fortran)
  if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
    include(CheckSourceCompiles)
    # gfortran has this from version 12 on.
    check_source_compiles(Fortran [[
subroutine takes(array, text) bind(C)
  real, pointer, intent(in) :: array(..)
  character(*), optional :: text
end subroutine
end]] XFERKIT_FORTRAN_HAS_DESCRIPTORS SRC_EXT f90)
    set(xferkit_has_fortran ${XFERKIT_FORTRAN_HAS_DESCRIPTORS})
  endif()
  if(NOT xferkit_has_fortran)
    message(STATUS "xferkit: there is no Fortran 2018 compiler, so xferkit::fortran is left out")
  endif()
endif()
