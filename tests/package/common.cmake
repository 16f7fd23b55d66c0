# What the package tests share. They work in a temporary folder outside the checkout, which a
# failure leaves in place to be looked at.

cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(output_of result)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY
    OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

load_cache(${BUILD_DIR} READ_WITH_PREFIX xferkit_
  CMAKE_GENERATOR CMAKE_CXX_COMPILER CMAKE_HOME_DIRECTORY XFERKIT_BUILD_COMMAND XFERKIT_CUDA_ROOT)
if(NOT CUDA_ROOT)
  set(CUDA_ROOT ${xferkit_XFERKIT_CUDA_ROOT})
endif()

output_of(work mktemp --directory --tmpdir xferkit-package-XXXXXX)
file(REAL_PATH ${work} work)
message(STATUS "Working in ${work}")
file(COPY ${CMAKE_CURRENT_LIST_DIR}/consumer DESTINATION ${work})
set(ENV{XFERKIT_CACHE_DIR} ${work}/cache)

# Installs a build's library, and then moves it to <prefix>.
function(install_and_move build config prefix)
  run(${CMAKE_COMMAND} --install ${build} --config ${config} --component library
    --prefix ${work}/installed)
  file(RENAME ${work}/installed ${prefix})
endfunction()

# test_consumer(<build folder> <argument of cmake>...)
function(test_consumer build)
  run(${CMAKE_COMMAND} -S ${work}/consumer -B ${build} -G ${xferkit_CMAKE_GENERATOR}
    -D CMAKE_CXX_COMPILER=${xferkit_CMAKE_CXX_COMPILER} -D CUDAToolkit_ROOT=${CUDA_ROOT} ${ARGN})
  run(${CMAKE_COMMAND} --build ${build} --config Debug)
  run(${CMAKE_CTEST_COMMAND} --test-dir ${build} --build-config Debug
    --output-on-failure --no-tests=error)
endfunction()

function(test_find_package prefix)
  file(GLOB_RECURSE descriptions ${prefix}/*.cmake)
  foreach(description IN LISTS descriptions)
    file(READ ${description} text)
    string(FIND "${text}" "${xferkit_CMAKE_HOME_DIRECTORY}/" found)
    if(found GREATER -1)
      message(FATAL_ERROR "${description} refers to the source tree")
    endif()
  endforeach()
  test_consumer(${work}/found -D CMAKE_PREFIX_PATH=${prefix})
endfunction()

# The command starts, and loads nothing from outside <prefix> but the C, C++ and CUDA runtimes.
function(test_command_stands_alone prefix)
  # For the rest of the test: a shared build leaves finding the CUDA runtime to the user.
  set(ENV{LD_LIBRARY_PATH} ${CUDA_ROOT}/lib64:${CUDA_ROOT}/lib)
  output_of(listing ldd ${prefix}/bin/xferkit)
  string(REGEX MATCHALL "[^\t\n]+ => [^\n]+" libraries "${listing}")
  list(FILTER libraries EXCLUDE REGEX
    "ld-linux|^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|cudart)\\.so")
  foreach(library IN LISTS libraries)
    string(FIND "${library}" " => ${prefix}/" found)
    if(found EQUAL -1)
      message(FATAL_ERROR "the command needs a library that is not installed with it: ${library}")
    endif()
  endforeach()
  run(${prefix}/bin/xferkit bench --device host --benchmark_list_tests)
  output_of(mapped ${prefix}/bin/xferkit run --quiet -- cat /proc/self/maps)
  if(NOT mapped MATCHES "/xferkit/libxferkit_preload\\.so")
    message(FATAL_ERROR "xferkit run did not preload its library:\n${mapped}")
  endif()
endfunction()

# Builds the consumer as a Makefile would: with nothing but the flags that pkg-config gives.
function(test_pkg_config prefix)
  find_program(pkg_config pkg-config)
  if(NOT pkg_config)
    message(STATUS "skipped: pkg-config is not installed")
    return()
  endif()
  file(GLOB_RECURSE description ${prefix}/xferkit.pc)
  cmake_path(GET description PARENT_PATH folder)
  set(ENV{PKG_CONFIG_PATH} ${folder})

  output_of(flags ${pkg_config} --cflags --libs xferkit)
  separate_arguments(flags UNIX_COMMAND "${flags}")
  run(${xferkit_CMAKE_CXX_COMPILER} -std=c++17 ${work}/consumer/main.cpp ${flags} -o ${work}/plain)

  output_of(libdir ${pkg_config} --variable=libdir xferkit)
  output_of(cuda_libdir ${pkg_config} --variable=cuda_libdir xferkit)
  set(runtime shared)
  if(EXISTS ${libdir}/libxferkit.a)
    set(runtime static)
  endif()
  run(${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${libdir}:${cuda_libdir} ${work}/plain ${runtime})
endfunction()
