# find_package works on an installed prefix that has been moved.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

install_and_move(${BUILD_DIR} ${CONFIG} "${work}/moved prefix")
test_find_package("${work}/moved prefix")
file(REMOVE_RECURSE ${work})
