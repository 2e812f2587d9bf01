#!/bin/sh
# Usage: auto_backend_test.sh CMAKE BACKEND_CMAKE
# QKERN_GPU=auto on made-up machines, whose nvcc rejects sm_61.
set -eu
cmake=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin" "$work/include" "$work/lib"
touch "$work/include/cuda_runtime_api.h" "$work/lib/libcudart.so"
cat >"$work/bin/nvcc" <<'END'
#!/bin/sh
case "$*" in *sm_61*) echo "nvcc fatal : Unsupported gpu architecture 'sm_61'" >&2; exit 1 ;; esac
END
printf '#!/bin/sh\nprintf "%%s\\n" $CARDS\n' >"$work/bin/nvidia-smi"
chmod +x "$work"/bin/*
printf 'cmake_minimum_required(VERSION 3.21)\nproject(trial NONE)\ninclude("%s")\n' "$2" \
  >"$work/CMakeLists.txt"

# expect <capabilities> <pattern of the back end> <whether sm_61 is explained>
expect() {
  rm -rf "$work/build"
  CARDS=$1 "$cmake" -S "$work" -B "$work/build" -DQKERN_HIPCC= -DQKERN_NVCC="$work/bin/nvcc" \
    -DQKERN_NVIDIA_SMI="$work/bin/nvidia-smi" >"$work/log" 2>&1 || true
  explained=no
  grep -q "Unsupported gpu architecture" "$work/log" && explained=yes
  grep -Eq "back end: $2 *\$" "$work/log" && [ $explained = "$3" ] && return
  cat "$work/log"
  echo "with the cards '$1', expected the back end '$2'" >&2
  exit 1
}

expect 8.6 'cuda sm_86' no
expect '6.1 8.6' 'cuda sm_86' yes
expect 6.1 '(emulator|off)' yes
