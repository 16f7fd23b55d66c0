# The component "mpi" links from an installed prefix that has been moved.

include(${CMAKE_CURRENT_LIST_DIR}/../package/common.cmake)

file(REMOVE_RECURSE ${work}/consumer)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/consumer DESTINATION ${work})
install_and_move(${BUILD_DIR} ${CONFIG} "${work}/moved prefix")
test_find_package("${work}/moved prefix")
file(REMOVE_RECURSE ${work})
