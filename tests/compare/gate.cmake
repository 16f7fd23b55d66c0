# Installs xferkit, then takes a copy of the project in consumer/ through the life of a baseline.

cmake_minimum_required(VERSION 3.25)

# expect(<exit status> <pattern of the output> <command>...)
function(expect wanted pattern)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE said ERROR_VARIABLE said)
  if(NOT status EQUAL wanted OR NOT said MATCHES "${pattern}")
    message(FATAL_ERROR "${ARGN}\ngave ${status}, not ${wanted} and '${pattern}':\n${said}")
  endif()
endfunction()

load_cache(${BUILD_DIR} READ_WITH_PREFIX xferkit_
  CMAKE_GENERATOR CMAKE_CXX_COMPILER XFERKIT_CUDA_ROOT)
set(ENV{CUDA_VISIBLE_DEVICES} -1)
set(source "${WORK_DIR}/their source")
set(build "${WORK_DIR}/their build")
set(baseline "${source}/baselines/the host's.json")
set(ctest ${CMAKE_CTEST_COMMAND} --test-dir ${build} --build-config Debug --output-on-failure -R)
set(ctest_failure 8)

file(REMOVE_RECURSE ${WORK_DIR})
file(COPY ${CMAKE_CURRENT_LIST_DIR}/consumer/ DESTINATION ${source})
foreach(component library command)
  expect(0 Install ${CMAKE_COMMAND} --install ${BUILD_DIR} --config ${CONFIG}
    --component ${component} --prefix ${WORK_DIR}/installed)
endforeach()
file(RENAME ${WORK_DIR}/installed "${WORK_DIR}/moved prefix")
expect(0 Generating ${CMAKE_COMMAND} -S ${source} -B ${build} -G ${xferkit_CMAKE_GENERATOR}
  -D CMAKE_CXX_COMPILER=${xferkit_CMAKE_CXX_COMPILER}
  -D CMAKE_RUNTIME_OUTPUT_DIRECTORY=$<1:${build}>
  -D CUDAToolkit_ROOT=${xferkit_XFERKIT_CUDA_ROOT}
  -D "CMAKE_PREFIX_PATH=${WORK_DIR}/moved prefix")
expect(0 Linking ${CMAKE_COMMAND} --build ${build} --config Debug)

expect(77 "xferkit: " ${build}/tuning)
expect(0 "^add_index\n$" ${build}/tuning --list)
expect(0 "--exhaustive" ${build}/tuning --help)
expect(2 "no job 'absent', only add_index" ${build}/tuning absent --device host)
expect(2 "--budget" ${build}/tuning --budget soon)

expect(0 "on_gpu \\.+\\**Skipped" ${ctest} on_gpu)
expect(${ctest_failure} "no baseline.*--target on_host-baseline" ${ctest} on_host)
expect(0 "Wrote three runs" ${CMAKE_COMMAND} --build ${build} --config Debug --target on_host-baseline)
expect(0 "on_host \\.+ +Passed" ${ctest} on_host)
expect(0 "<testcase" ${CMAKE_COMMAND} -E cat ${build}/xferkit/on_host/comparison.xml)

set(with_fault ${CMAKE_COMMAND} -E env FAULT)
set(show ${CMAKE_COMMAND} -E cat)
set(files ${build}/xferkit/on_host)
function(expect_files_for_wrong_results)
  foreach(fault wrong unwritten)
    expect(${ctest_failure} "wrong results" ${with_fault}=${fault} ${ctest} on_host)
    expect(0 "tests=.1. failures=.1.*<failure type=.wrong" ${show} ${files}/comparison.xml)
    expect(0 "Failed: 1 wrong," ${show} ${files}/comparison.md)
    expect(0 "\"status\": \"wrong\"" ${show} ${files}/results.json)
  endforeach()
endfunction()
expect_files_for_wrong_results()
file(RENAME ${baseline} ${baseline}.aside)
expect_files_for_wrong_results()
file(RENAME ${baseline}.aside ${baseline})
expect(${ctest_failure} "Failed" ${with_fault}=exit ${ctest} on_host)
expect(0 "<error message=.*status 3" ${show} ${files}/comparison.xml)
expect(${ctest_failure} "1 gone.*renew the baseline" ${with_fault}=renamed ${ctest} on_host)

# A baseline a million times as fast, or more.
file(READ ${baseline} text)
string(REGEX REPLACE "\"samples_seconds\": \\[[^]]*\\]" "\"samples_seconds\": [1e-12, 1e-12, 1e-12]"
  text "${text}")
file(WRITE ${baseline} "${text}")
expect(${ctest_failure} "two more follow.*Failed: 1 slower" ${ctest} on_host)
