#!/bin/sh
# Usage: auto_backend_test.sh CMAKE BACKEND_CMAKE
# The choice of back end and targets on made-up machines.
set -eu
cmake=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/bin" "$work/include/hip" "$work/lib"
touch "$work/include/cuda_runtime_api.h" "$work/lib/libcudart.so" \
  "$work/include/hip/hip_runtime_api.h" "$work/lib/libamdhip64.so"
cat >"$work/bin/nvcc" <<'END'
#!/bin/sh
refuse() { echo "refused: $1" >&2; exit 1; }
case "$CUDA $*" in
  11*-std=c++20*) refuse "Value 'c++20' is not defined for option 'std'" ;;
  12*sm_52* | 12*sm_60*) ! grep -qs hip_device.hpp -- "$@" || refuse '__dp4a is undefined' ;;
  13*sm_61*) refuse "Unsupported gpu architecture 'sm_61'" ;;
esac
END
cat >"$work/bin/hipcc" <<'END'
#!/bin/sh
case "$*" in *gfx950*) echo "refused: invalid target ID 'gfx950'" >&2; exit 1 ;; esac
END
printf '#!/bin/sh\nprintf "%%s\\n" $CARDS\n' >"$work/bin/nvidia-smi"
chmod +x "$work"/bin/*
printf 'cmake_minimum_required(VERSION 3.21)\nproject(trial NONE)\ninclude("%s")\n' "$2" \
  >"$work/CMakeLists.txt"

# expect <QKERN_GPU> <CUDA version> <capabilities> <pattern of the outcome> <compiler is quoted>
expect() {
  rm -rf "$work/build"
  CUDA=$2 CARDS=$3 "$cmake" -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF -DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF \
    -DCMAKE_MAKE_PROGRAM="$(command -v make)" -S "$work" -B "$work/build" -DQKERN_GPU="$1" \
    -DQKERN_HIPCC="$work/bin/hipcc" -DQKERN_ROCM_AGENTS= -DQKERN_NVCC="$work/bin/nvcc" \
    -DQKERN_NVIDIA_SMI="$work/bin/nvidia-smi" >"$work/log" 2>&1 || true
  quoted=no
  grep -q "refused: " "$work/log" && quoted=yes
  grep -Eq "$4 *\$" "$work/log" && [ $quoted = "$5" ] && return
  cat "$work/log"
  echo "QKERN_GPU=$1 with CUDA $2 and the cards '$3': expected '$4'" >&2
  exit 1
}

expect auto 13 8.6 'back end: cuda sm_86' no
expect auto 13 '6.1 8.6' 'back end: cuda sm_86' yes
expect auto 13 6.1 'back end: (emulator|off)' yes
expect auto 12 '5.2 6.0 6.1' 'back end: cuda sm_61' yes
expect auto 11 8.6 'back end: (emulator|off)' yes

expect cuda 13 '' 'back end: cuda sm_75;sm_80;sm_90' no
expect cuda 11 '' 'CMake Error.*' yes
expect hip 13 '' 'back end: hip gfx906;gfx908;gfx90a;gfx942;gfx1030;gfx1100;gfx1201' yes

# conda-forge's layout, and then a compiler without its runtime.
target=$work/targets/x86_64-linux
mkdir -p "$target"
mv "$work/include" "$work/lib" "$target"
expect auto 13 9.0 'back end: cuda sm_90' no
rm -r "$target"
expect auto 13 9.0 'back end: (emulator|off)' no
expect cuda 13 9.0 'CMake Error.*' no
