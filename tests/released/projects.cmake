# The CMake projects in RELEASE build and run against today's installed package.

include(${CMAKE_CURRENT_LIST_DIR}/../package/common.cmake)

set(prefix ${work}/prefix)
run(${CMAKE_COMMAND} --install ${BUILD_DIR} --config ${CONFIG} --prefix ${prefix})
set(ENV{LD_LIBRARY_PATH} ${CUDA_ROOT}/lib64:${CUDA_ROOT}/lib)

file(REMOVE_RECURSE ${work}/consumer)
file(COPY ${RELEASE}/package/ DESTINATION ${work}/consumer)
test_find_package(${prefix})

# A tuning program records its baseline, and then passes the gate against it.
set(build ${work}/tuning/build)
file(COPY ${RELEASE}/tuning DESTINATION ${work})
run(${CMAKE_COMMAND} -S ${work}/tuning -B ${build} -G ${xferkit_CMAKE_GENERATOR}
  -D CMAKE_CXX_COMPILER=${xferkit_CMAKE_CXX_COMPILER} -D CUDAToolkit_ROOT=${CUDA_ROOT}
  -D CMAKE_PREFIX_PATH=${prefix})
run(${CMAKE_COMMAND} --build ${build} --config Debug --target on_host-baseline)
run(${CMAKE_CTEST_COMMAND} --test-dir ${build} --build-config Debug --tests-regex on_host
  --output-on-failure --no-tests=error)
file(REMOVE_RECURSE ${work})
