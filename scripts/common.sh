# shellcheck shell=bash disable=SC2034
# Sourced by the scripts beside it.

root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd -P)
deps=$root/.deps
build_dir=$(realpath -m -- "${XFERKIT_BUILD_DIR:-$root/build}")
python_build=$build_dir/python
wheel_build=$build_dir-wheel
venv_python=$python_build/venv/bin/python
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# These prefixes exist only where the system's programs would not do, so they come first.
PATH=$deps/cuda/bin:$deps/tools/bin:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

say() { printf '== %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 2
}

have() { command -v -- "$1" >/dev/null; }

# Prints the comment that opens the calling script, and exits, if the argument asks for help.
offer_help() {
  case ${1:-} in -h | --help) sed -n '2,/^$/s/^# \?//p' "$0" && exit ;; esac
}

# version_of PROGRAM: the first version number that it prints, or nothing if it does not run.
version_of() {
  "$1" --version 2>/dev/null | grep -oE '[0-9]+(\.[0-9]+)+' | sed -n 1p || true
}

# at_least PROGRAM VERSION
at_least() {
  local found
  found=$(version_of "$1")
  [[ -n $found ]] && printf '%s\n' "$2" "$found" | sort --version-sort --check=quiet
}

# Each major version of clang-format lays code out a little differently.
readonly clang_format_version=14
# The first that parses CUDA 13's headers and spends no time on system headers.
readonly clang_tidy_version=22

# The oldest compiler that xferkit supports, where scripts/install-deps puts it.
readonly gcc_8=$deps/gcc-8/bin/x86_64-conda-linux-gnu-g++

# find_clang_tool NAME MAJOR_VERSION
find_clang_tool() {
  local candidate
  for candidate in "$1" "$1-$2" "$deps/$1/bin/$1"; do
    if [[ $(version_of "$candidate") == "$2".* ]]; then
      printf '%s\n' "$candidate"
      return
    fi
  done
  return 1
}

# Prints a Clang that has the runtimes of its sanitizers and of libFuzzer.
find_sanitizing_clang() {
  local candidate runtimes
  for candidate in clang++ "clang++-$clang_format_version"; do
    runtimes=$("$candidate" -print-resource-dir 2>/dev/null)/lib || continue
    if [[ -n $(find -L "$runtimes" -name 'libclang_rt.fuzzer*.a' 2>/dev/null) ]]; then
      command -v "$candidate"
      return
    fi
  done
  return 1
}

# The wheel's build has the same commands as the usual one, once ccache has made their paths relative.
use_ccache() {
  have ccache || return 0
  export CMAKE_{CXX,CUDA}_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root CCACHE_DEPEND=1
}

# configure [ARGUMENT OF cmake...]: turns on again what scripts/demo may have left out.
configure() {
  local options
  read -ra options <<<"${XFERKIT_CMAKE_ARGS:-}"
  if [[ ! -f $build_dir/CMakeCache.txt ]] && have ninja; then
    export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
  fi
  cmake -S "$root" -B "$build_dir" -DXFERKIT_BUILD_{TESTS,MPI}=ON "${options[@]}" "$@" >&2
}

# build TARGET [ARGUMENT OF cmake...]
build() {
  say "Building in $build_dir"
  use_ccache
  configure "${@:2}"
  cmake --build "$build_dir" --parallel "$jobs" --target "$1" >&2
}

# pip_wheel BUILD_FOLDER WHEEL_FOLDER [ARGUMENT OF pip...]
pip_wheel() {
  say "Building the wheel in $1"
  CMAKE_ARGS=${XFERKIT_CMAKE_ARGS:-} CMAKE_BUILD_PARALLEL_LEVEL=$jobs \
    "$venv_python" -m pip wheel --quiet --no-deps --no-build-isolation -C "build-dir=$1" \
    --wheel-dir "$2" "${@:3}" "$root" >&2
}

# Fills $python_build/kit with a wheel for this machine, and with what tests and measures it.
build_wheel() {
  local kit=$python_build/kit folder
  "$root/scripts/install-deps" --command
  "$root/scripts/install-deps" --python
  use_ccache
  rm -rf "$kit"
  CXX=${CXX:-c++} pip_wheel "$wheel_build" "$kit"
  for folder in bench examples tests; do
    install -D --mode=644 --target-directory="$kit/$folder/python" "$root/$folder"/python/*.py
  done
  (cd "$root" && cp --parents tests/released/*/python/*.py "$kit")
}
