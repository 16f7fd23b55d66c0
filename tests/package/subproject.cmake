# FetchContent takes xferkit from a git URL and builds it as a shared library, with the toolkit in
# CUDA_ROOT. That build is then installed and consumed too.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

# A repository of the sources as they are now, committed or not.
set(repository ${work}/repository)
foreach(part CMakeLists.txt LICENSE bench bindings cmake examples include src tests tools)
  file(COPY ${SOURCE_DIR}/${part} DESTINATION ${repository})
endforeach()
set(git git -C ${repository} -c user.name=xferkit -c user.email= -c commit.gpgsign=false)
run(${git} init --quiet)
run(${git} add --all)
run(${git} commit --quiet --no-verify --message Snapshot)
output_of(commit ${git} rev-parse HEAD)

# The dependencies are those of the usual build, be they installed or fetched.
set(locations fmt_DIR nlohmann_json_DIR XFERKIT_UTF8CPP_INCLUDE_DIR XFERKIT_XXHASH_INCLUDE_DIR)
load_cache(${BUILD_DIR} READ_WITH_PREFIX xferkit_ ${locations})
foreach(name IN LISTS locations)
  list(APPEND dependencies -D ${name}=${xferkit_${name}})
endforeach()
test_consumer(${work}/fetched
  -D XFERKIT_URL=file://${repository} -D XFERKIT_COMMIT=${commit} ${dependencies}
  -D CMAKE_CUDA_COMPILER=${CUDA_ROOT}/bin/nvcc -D CMAKE_CUDA_ARCHITECTURES=75-virtual
  -D BUILD_SHARED_LIBS=ON -D XFERKIT_BUILD_C=ON -D XFERKIT_WARNINGS_AS_ERRORS=ON
  -D CMAKE_BUILD_TYPE=Debug -D CMAKE_CXX_FLAGS_DEBUG=-O0 -D XFERKIT_PRECOMPILE_HEADERS=ON)

run(${CMAKE_COMMAND} --install ${work}/fetched --config Debug --prefix ${work}/unasked)
if(EXISTS ${work}/unasked)
  message(FATAL_ERROR "xferkit installs itself with a project that did not ask for that")
endif()

test_consumer(${work}/fetched -D XFERKIT_INSTALL=ON)
install_and_move(${work}/fetched Debug ${work}/moved)
file(REMOVE_RECURSE ${work}/fetched ${repository})

file(GLOB_RECURSE library ${work}/moved/libxferkit.so)
output_of(exported nm --dynamic --defined-only --demangle ${library})
if(NOT exported MATCHES "xferkit::context::run" OR NOT exported MATCHES "typeinfo for xferkit::error")
  message(FATAL_ERROR "the shared library does not export its public API")
endif()
output_of(defined nm --defined-only --demangle ${library})
foreach(private xferkit::detail::decision_cache xferkit::detail::json_value fmt nlohmann utf8)
  if(NOT defined MATCHES " ${private}::")
    message(FATAL_ERROR "the library has no ${private}; name another of its private parts here")
  elseif(exported MATCHES " ${private}::[^\n]*")
    message(FATAL_ERROR "the shared library exports${CMAKE_MATCH_0}")
  endif()
endforeach()

test_find_package(${work}/moved)
test_pkg_config(${work}/moved)
file(REMOVE_RECURSE ${work})
