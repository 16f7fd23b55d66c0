# How xferkit's own targets are compiled and linked. Everything here is private to the target.

# GCC 8 keeps std::filesystem in a library of its own.
set(xferkit_filesystem_library "")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 9)
  set(xferkit_filesystem_library -lstdc++fs)
endif()

# What a program in C must link beside an archive of C++.
set(xferkit_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER xferkit_cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")

# CMake 3.31 would merge CUDA files too, and a program would then load all their kernels at once.
function(xferkit_keep_cuda_files_apart target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
    set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
endfunction()

# xferkit_precompile(<target> <header>...): the standard headers that most files include, and these.
function(xferkit_precompile target)
  if(XFERKIT_PRECOMPILE_HEADERS)
    set(headers algorithm array atomic chrono condition_variable deque filesystem fstream functional
      map memory mutex numeric optional set sstream string thread vector cuda_runtime_api.h ${ARGN})
    list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
    target_precompile_headers(${target} PRIVATE ${headers})
  endif()
endfunction()

# For code that parses arguments and writes reports: it compiles in half the time.
function(xferkit_optimize_lightly)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:$<$<CONFIG:Release>:-O1>>")
  endforeach()
endfunction()

function(xferkit_set_build_options target)
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${PROJECT_SOURCE_DIR}]]
    CALL xferkit_keep_cuda_files_apart ${target})")
  target_link_libraries(${target} PRIVATE ${xferkit_filesystem_library})
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
    C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
    CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON CUDA_EXTENSIONS OFF
    COMPILE_WARNING_AS_ERROR ${XFERKIT_WARNINGS_AS_ERRORS})

  set(warnings -Wall -Wextra -Wno-missing-field-initializers)
  list(JOIN warnings "," host_warnings)
  set(c_warnings ${warnings} -Wpedantic)
  # Procedures that C calls must take arguments that they do not use.
  set(fortran_warnings -std=f2018 -Wall -Wextra -Wno-unused-dummy-argument -Wno-compare-reals)
  # The code that nvcc hands to the host compiler would trip the stricter ones.
  list(APPEND warnings -Wpedantic -Wnon-virtual-dtor -Woverloaded-virtual -Wimplicit-fallthrough)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:${c_warnings}>"
    "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:${fortran_warnings}>"
    "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${host_warnings};--extended-lambda>")
endfunction()

# For an installed library: only what XFERKIT_EXPORT marks can be seen from outside.
function(xferkit_hide_internals target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
endfunction()

# xferkit_add_internals(<installed library> <library that it needs>...)
#
# Adds <installed library>_internals, which the project's own programs link instead in order to
# reach what is hidden. In a shared build it is an archive of the same objects.
function(xferkit_add_internals library)
  set(target ${library}_internals)
  if(BUILD_SHARED_LIBS)
    add_library(${target} STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${library}>)
    add_dependencies(${target} ${library})
    # CMake refuses to link both into one program, which would have two copies of the state.
    set_target_properties(${library} PROPERTIES INTERFACE_XFERKIT_COPY installed)
    set_target_properties(${target} PROPERTIES INTERFACE_XFERKIT_COPY internals
      COMPATIBLE_INTERFACE_STRING XFERKIT_COPY LINKER_LANGUAGE CXX)
  else()
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${library})
  endif()
  target_link_libraries(${target} INTERFACE ${ARGN} ${xferkit_filesystem_library})
endfunction()

# In a unity build, merges only the files of one folder: private names are unique within a folder.
function(xferkit_merge_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP "${folder}")
  endforeach()
endfunction()

# xferkit_add_program(<name> [<source>...] [LIBRARIES <library>...])
#
# A program in <build>/bin. It links the libraries, or xferkit::xferkit if none is named.
function(xferkit_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  xferkit_set_build_options(${name})
  if(NOT arg_LIBRARIES)
    set(arg_LIBRARIES xferkit::xferkit)
  endif()
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  # Stored decisions are keyed by the program's build id.
  target_link_options(${name} PRIVATE LINKER:--build-id)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()
