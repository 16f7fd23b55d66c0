# Installs the library, moves the prefix, then builds and runs the project in consumer/ against it.

cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

load_cache(${BUILD_DIR} READ_WITH_PREFIX xferkit_
  CMAKE_GENERATOR CMAKE_CXX_COMPILER XFERKIT_CUDA_ROOT)

file(REMOVE_RECURSE ${WORK_DIR})
run(${CMAKE_COMMAND} --install ${BUILD_DIR} --config ${CONFIG} --component library
  --prefix ${WORK_DIR}/installed)
file(RENAME ${WORK_DIR}/installed "${WORK_DIR}/moved prefix")

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${WORK_DIR}/build
  -G ${xferkit_CMAKE_GENERATOR}
  -D CMAKE_CXX_COMPILER=${xferkit_CMAKE_CXX_COMPILER}
  -D CUDAToolkit_ROOT=${xferkit_XFERKIT_CUDA_ROOT}
  -D "CMAKE_PREFIX_PATH=${WORK_DIR}/moved prefix")
run(${CMAKE_COMMAND} --build ${WORK_DIR}/build --config Debug)
run(${CMAKE_CTEST_COMMAND} --test-dir ${WORK_DIR}/build --build-config Debug
  --output-on-failure --no-tests=error)
