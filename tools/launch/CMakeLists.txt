# What `xferkit run` and `xferkit power` share: starting a program, and standing in for it.
add_library(xferkit_launch STATIC child_process.cpp launch.cpp signal_witness.cpp)
xferkit_set_build_options(xferkit_launch)
target_link_libraries(xferkit_launch PUBLIC xferkit_internals)

file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(xferkit_launch PRIVATE XFERKIT_LIBRARIES_FROM_PROGRAMS="${libraries}")
