# pkg-config works on an installed prefix that has been moved.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

install_and_move(${BUILD_DIR} ${CONFIG} ${work}/moved)
test_pkg_config(${work}/moved)
file(REMOVE_RECURSE ${work})
