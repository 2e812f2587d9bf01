# Sourced by each packaging test, which CTest starts in the repository's root.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# The documented command for building without CMake.
compile_plainly() {
  "$CXX" -std=c++20 -O2 -Ikernels/include -Iarena/include ${XSIMD_INCLUDE:+-I"$XSIMD_INCLUDE"} "$@"
}

# A consumer must not need what only the tests and benchmarks use.
build_and_run_consumer() {
  "$CMAKE" -S tests/packaging/consumer -B "$scratch/build" --no-warn-unused-cli \
    -Dxsimd_DIR="$XSIMD_CONFIG" -DFETCHCONTENT_SOURCE_DIR_XSIMD="$XSIMD_SOURCE" \
    -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,benchmark,fmt,CLI11,nlohmann_json,Boost}=ON "$@"
  "$CMAKE" --build "$scratch/build"
  "$scratch/build/consumer" || fail "the consumer computed a wrong result"
}
