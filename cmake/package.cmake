# `cpack` makes one relocatable archive of everything that is installed.

set(CPACK_GENERATOR TGZ)
# A binary package serves one major version of CUDA.
set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR}-cuda${CUDAToolkit_VERSION_MAJOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME xferkit-${PROJECT_VERSION})
string(REGEX REPLACE "[][.*+?^$()|\\]" "\\\\\\0" source_pattern "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES "^${source_pattern}/(\\.git|\\.deps|\\.cache|build|build-[^/]*)(/|$)")
include(CPack)
