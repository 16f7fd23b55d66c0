# find_package works on an installed prefix that has been moved, and so does the command.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

install_and_move(${BUILD_DIR} ${CONFIG} "${work}/moved prefix")
test_find_package("${work}/moved prefix")
if(xferkit_XFERKIT_BUILD_COMMAND)
  run(${CMAKE_COMMAND} --install ${BUILD_DIR} --config ${CONFIG} --component command
    --prefix "${work}/moved prefix")
  file(RENAME "${work}/moved prefix" "${work}/moved again")
  test_command_stands_alone("${work}/moved again")
endif()
file(REMOVE_RECURSE ${work})
