# Programs in C and Fortran build against an installed prefix that has been moved: with CMake, with
# pkg-config, and from the module's source.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

set(prefix ${work}/moved)
install_and_move(${BUILD_DIR} ${CONFIG} ${prefix})
set(c_source ${xferkit_CMAKE_HOME_DIRECTORY}/examples/c/copies.c)
set(fortran_source ${xferkit_CMAKE_HOME_DIRECTORY}/examples/fortran/sections.f90)

file(GLOB_RECURSE library ${prefix}/libxferkit_c.so)
output_of(needs readelf --dynamic ${library})
if(NOT needs MATCHES "soname: .libxferkit_c\\.so\\.1." OR needs MATCHES "libcud|libxferkit\\.so")
  message(FATAL_ERROR "the C library has another soname, or does not stand alone:\n${needs}")
endif()
output_of(exported nm --dynamic --defined-only --format=posix ${library})
string(REGEX REPLACE "(^|\n)(xk_|XFERKIT_)[^\n]*" "" foreign "${exported}")
if(foreign)
  message(FATAL_ERROR "the C library exports more than its API:${foreign}")
endif()

cmake_path(GET library PARENT_PATH libdir)
set(ENV{LD_LIBRARY_PATH} ${libdir}:${CUDA_ROOT}/lib64:${CUDA_ROOT}/lib)
set(ENV{PKG_CONFIG_PATH} ${libdir}/pkgconfig)
file(REMOVE_RECURSE ${work}/consumer)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/bindings/ DESTINATION ${work}/consumer)
find_program(pkg_config pkg-config)

function(test_binding component language compiler source)
  test_consumer(${work}/${component} --no-warn-unused-cli -D CMAKE_PREFIX_PATH=${prefix}
    -D COMPONENT=${component} -D LANGUAGE=${language} -D CMAKE_${language}_COMPILER=${compiler}
    -D SOURCE=${source})
  if(pkg_config)
    string(REPLACE "_" "-" name xferkit-${component})
    output_of(flags ${pkg_config} --cflags --libs ${name})
    separate_arguments(flags UNIX_COMMAND "${flags}")
    run(${compiler} ${source} ${flags} -o ${work}/${name})
    run(${work}/${name} --host)
  endif()
endfunction()

test_binding(c C ${C_COMPILER} ${c_source})
test_binding(c_static C ${C_COMPILER} ${c_source})
if(FORTRAN_COMPILER)
  test_binding(fortran Fortran ${FORTRAN_COMPILER} ${fortran_source})

  set(sources ${prefix}/share/xferkit/fortran)
  run(${FORTRAN_COMPILER} -I${prefix}/include ${sources}/xferkit_arrays.c ${sources}/xferkit.f90
    ${fortran_source} -L${libdir} -lxferkit_c -o from-source WORKING_DIRECTORY ${work})
  run(${work}/from-source --host)
endif()

file(REMOVE_RECURSE ${work})
if(NOT pkg_config)
  message(STATUS "skipped: pkg-config is not installed")
endif()
