# CPack's archive holds a command that tunes, a library that links, and the licence.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

run(${CMAKE_CPACK_COMMAND} --config ${BUILD_DIR}/CPackConfig.cmake -C ${CONFIG} -B ${work}/packed)
file(GLOB archive ${work}/packed/xferkit-*.tar.gz)
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${work}/unpacked)
file(GLOB prefix ${work}/unpacked/*)
if(NOT EXISTS ${prefix}/share/doc/xferkit/LICENSE)
  message(FATAL_ERROR "${archive} has no licence")
endif()

test_command_stands_alone(${prefix})
output_of(results ${prefix}/bin/xferkit tune saxpy --device host --size 256KiB --json -)
string(JSON status GET "${results}" reports 0 candidates 0 status)
if(NOT status STREQUAL "ok")
  message(FATAL_ERROR "the best plan's status is '${status}':\n${results}")
endif()

test_find_package(${prefix})
file(REMOVE_RECURSE ${work})
