include(FetchContent)

# xferkit_fetch(<name> <GitHub repository> <tag> [<argument of FetchContent_Declare>...])
#
# Adds a pinned release of a library to the build, and sets <name>_SOURCE_DIR.
function(xferkit_fetch name repository tag)
  message(STATUS "xferkit: ${name} is not installed; fetching ${repository} ${tag}")
  FetchContent_Declare(${name}
    GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW TRUE SYSTEM
    ${ARGN})
  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_CXX_STANDARD 17)
  # Lets plain variables set the library's options, however old its CMake code is.
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR source_dir)
  set(${name}_SOURCE_DIR ${source_dir} PARENT_SCOPE)
endfunction()
