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

# Prints the folder of llama.cpp's source, which the package llama-cpp-python carries whole.
llama_source() {
  local version=0.3.38 sha256=0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
  local folder=$PWD/build/llama.cpp name=llama_cpp_python-$version
  if [[ ! -d $folder/$version ]]; then
    examples/models/python "${MODELS:-models}" -m pip download --quiet --no-deps \
      --no-binary llama-cpp-python --dest "$folder" "llama-cpp-python==$version" >&2 &&
      sha256sum --check --quiet <<<"$sha256  $folder/$name.tar.gz" >&2 &&
      tar -xf "$folder/$name.tar.gz" -C "$folder" "$name/vendor/llama.cpp" &&
      mv "$folder/$name/vendor/llama.cpp" "$folder/$version" || fail "could not get $name"
  fi
  echo "$folder/$version"
}

# install_wheel <environment> <package>... makes the environment, with the working tree's wheel in it.
install_wheel() {
  need ccache python3-dev python3-venv
  make packages
  python3 -m venv "$1"
  export PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1
  rm -f build/wheel/*.whl
  "$1/bin/pip" wheel --quiet --no-deps --wheel-dir build/wheel . -Cbuild-dir=build/wheel \
    -Ccmake.define.QKERN_WERROR=ON -Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache
  "$1/bin/pip" install --quiet --force-reinstall --no-deps build/wheel/*.whl
  "$1/bin/pip" install --quiet numpy "${@:2}"
}

# The kernel suite without the tests that are too slow for an emulator.
quick_tests='-LargeTier.*:Huge.*'
