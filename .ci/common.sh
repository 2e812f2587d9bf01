# Sourced by each CI script.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export QKERN_APT=${QKERN_APT:-yes}
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
export JOBS=${JOBS:-$(nproc)}

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

need() {
  third_party/install-packages "$@"
}

# The main build, in build/, with warnings as errors.
make_strictly() {
  make CMAKE_ARGS=-DQKERN_WERROR=ON "$@"
}

# The same set-up for another configuration: configure_in <folder> <CMake argument>...
configure_in() {
  make configure BUILD="$1" CMAKE_ARGS="-DQKERN_WERROR=ON $(printf '%q ' "${@:2}")"
}

# build_in <folder> [<target>...]
build_in() {
  cmake --build "$1" --parallel "$JOBS" ${2:+--target "${@:2}"}
}

# The kernel suite without the tests that are too slow for an emulator.
quick_tests='-LargeTier.*:Huge.*'
