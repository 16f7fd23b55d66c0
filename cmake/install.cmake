# The components are "library" (with its headers and CMake package) and "command".

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/xferkit)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)

install(TARGETS xferkit EXPORT xferkit-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/xferkit TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT xferkit-targets NAMESPACE xferkit:: DESTINATION ${package_dir})
if(TARGET xferkit_mpi)
  install(TARGETS xferkit_mpi EXPORT xferkit-mpi-targets)
  install(EXPORT xferkit-mpi-targets NAMESPACE xferkit:: DESTINATION ${package_dir})
endif()
configure_file(cmake/xferkit-config.cmake.in package/xferkit-config.cmake @ONLY)
write_basic_package_version_file(package/xferkit-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
install(FILES cmake/xferkit-tuning-test.cmake cmake/xferkit-gate.sh DESTINATION ${package_dir})

# Its paths are relative to the file itself, so the prefix can move.
file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_prefix "${pc_prefix}")
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH pc_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
set(pc_cuda_runtime cudart_static)
if(BUILD_SHARED_LIBS)
  set(pc_cuda_runtime cudart)
endif()
get_target_property(pc_cuda_libdir CUDA::${pc_cuda_runtime} IMPORTED_LOCATION)
cmake_path(GET pc_cuda_libdir PARENT_PATH pc_cuda_libdir)
list(TRANSFORM xferkit_cxx_runtime PREPEND -l OUTPUT_VARIABLE pc_cxx_runtime)
list(JOIN pc_cxx_runtime " " pc_cxx_runtime)
configure_file(cmake/xferkit.pc.in xferkit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/xferkit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# install_binding(<name> <folder of its headers> <pkg-config's Requires>)
#
# Each has an export of its own, which is a component of the CMake package.
function(install_binding name headers pc_requires)
  install(TARGETS xferkit_${name} EXPORT xferkit-${name}-targets INCLUDES DESTINATION ${headers})
  install(EXPORT xferkit-${name}-targets NAMESPACE xferkit:: DESTINATION ${package_dir})

  string(REPLACE "_" "-" pc_name ${name})
  cmake_path(ABSOLUTE_PATH headers BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH pc_headers ${CMAKE_INSTALL_PREFIX} ${headers})
  configure_file(cmake/xferkit-binding.pc.in xferkit-${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/xferkit-${pc_name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

if(XFERKIT_BUILD_C)
  install_binding(c ${CMAKE_INSTALL_INCLUDEDIR} "")
  install_binding(c_static ${CMAKE_INSTALL_INCLUDEDIR} xferkit)
  # For any other Fortran compiler, and where none was found.
  install(DIRECTORY bindings/fortran DESTINATION ${CMAKE_INSTALL_DATADIR}/xferkit
    FILES_MATCHING PATTERN xferkit*)
endif()
if(TARGET xferkit_fortran)
  set(modules ${CMAKE_INSTALL_LIBDIR}/xferkit/fortran)
  install_binding(fortran ${modules} xferkit-c)
  get_target_property(built_modules xferkit_fortran Fortran_MODULE_DIRECTORY)
  install(DIRECTORY ${built_modules}/ DESTINATION ${modules})
endif()

if(XFERKIT_BUILD_COMMAND)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET xferkit_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${libraries})
  # A shared Google Benchmark goes along, in a folder where it shadows no other program's.
  get_target_property(benchmark_type benchmark::benchmark TYPE)
  get_target_property(benchmark_imported benchmark::benchmark IMPORTED)
  if(benchmark_imported AND benchmark_type STREQUAL "SHARED_LIBRARY")
    install(IMPORTED_RUNTIME_ARTIFACTS benchmark::benchmark
      LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/xferkit COMPONENT command)
    set_property(TARGET xferkit_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${libraries}/xferkit)
  endif()
  install(TARGETS xferkit_cli EXPORT xferkit-command COMPONENT command)
  install(EXPORT xferkit-command NAMESPACE xferkit:: DESTINATION ${package_dir} COMPONENT command)
  install(TARGETS xferkit_tuning EXPORT xferkit-targets)
  if(TARGET xferkit-mpi-doctor)
    set_property(TARGET xferkit-mpi-doctor APPEND PROPERTY INSTALL_RPATH $ORIGIN/${libraries})
    install(TARGETS xferkit-mpi-doctor COMPONENT command)
  endif()
endif()
