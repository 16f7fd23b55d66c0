# Merges sources into one translation unit per folder, target and language, so that clang-tidy
# parses the standard library once for each and not once per file. Beside each unit, <unit>.flags
# holds Clang's arguments, one a line.
#
#   cmake -D SOURCE_DIR=... -D BUILD_DIR=... -D OUTPUT_DIR=... -D "FOLDERS=src|tests" -P <this file>

cmake_minimum_required(VERSION 3.25)

# The arguments of a g++ or nvcc command that decide how its source is parsed.
function(parsing_flags command result)
  # Makefile generators pass nvcc's include paths in a file.
  if(command MATCHES "--options-file ([^ ]+)")
    file(READ ${directory}/${CMAKE_MATCH_1} options)
    string(APPEND command " ${options}")
  endif()
  string(REGEX REPLACE " -isystem[ =]" " -isystem" command "${command}")
  separate_arguments(flags UNIX_COMMAND "${command}")
  list(FILTER flags INCLUDE REGEX "^-(D|U|I|isystem|std=)")
  # Keep assertions, so that they are checked too.
  list(REMOVE_ITEM flags -DNDEBUG)
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

function(add_to_unit unit source flags)
  file(APPEND ${OUTPUT_DIR}/${unit} "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  list(JOIN flags "\n" lines)
  file(WRITE ${OUTPUT_DIR}/${unit}.flags "${lines}\n")
endfunction()

load_cache(${BUILD_DIR} READ_WITH_PREFIX "" XFERKIT_CUDA_ROOT XFERKIT_CUDA_INCLUDE_DIR)
set(cuda_flags -xcuda --cuda-host-only -nocudalib -Wno-unknown-cuda-version
  --cuda-path=${XFERKIT_CUDA_ROOT} -isystem${XFERKIT_CUDA_INCLUDE_DIR}
  -isystem${XFERKIT_CUDA_INCLUDE_DIR}/cccl)

file(REMOVE_RECURSE ${OUTPUT_DIR})
file(MAKE_DIRECTORY ${OUTPUT_DIR})
file(READ ${BUILD_DIR}/compile_commands.json database)
string(JSON count LENGTH "${database}")
math(EXPR last "${count} - 1")

foreach(index RANGE ${last})
  string(JSON entry GET "${database}" ${index})
  foreach(key file command directory)
    string(JSON ${key} GET "${entry}" ${key})
  endforeach()
  set(sources ${file})
  if(file MATCHES "/Unity/unity_[^/]+$")
    file(STRINGS ${file} sources REGEX "^#include")
    list(TRANSFORM sources REPLACE "^#include \"(.*)\"$" "\\1")
  endif()

  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${SOURCE_DIR} ${source})
    if(NOT path MATCHES "^(${FOLDERS})/")
      continue()
    endif()

    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET path EXTENSION LAST_ONLY extension)
    string(REGEX MATCH "CMakeFiles/([^/]+)\\.dir/" ignored "${command}")
    string(REPLACE "/" "-" unit "${folder}-${CMAKE_MATCH_1}${extension}")
    parsing_flags("${command}" flags)
    if(extension STREQUAL ".cu")
      list(APPEND flags ${cuda_flags})
    endif()
    add_to_unit(${unit} ${source} "${flags}")
  endforeach()
endforeach()

# Public headers are checked through their users; this covers a run that names no other folder.
if(FOLDERS MATCHES "(^|\\|)include")
  add_to_unit(include.cpp ${SOURCE_DIR}/include/xferkit/xferkit.hpp
    "-std=c++17;-I${SOURCE_DIR}/include;-isystem${XFERKIT_CUDA_INCLUDE_DIR}")
endif()
