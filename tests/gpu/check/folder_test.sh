#!/usr/bin/env bash
# Usage: folder_test.sh COMMAND...
# Writes the emulator's gpu-check folder with COMMAND, moves it, and runs it there.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"$@"
folder="$work/moved elsewhere"
mv gpu-check "$folder"

fail() {
  cat log
  echo "FAILED: $*" >&2
  exit 1
}

# expect STATUS PATTERN COMMAND...
expect() {
  local status=0
  "${@:3}" >log 2>&1 || status=$?
  ((status == $1)) && grep -Eq "$2" log || fail "expected status $1 and '$2', and got status $status"
}

LD_LIBRARY_PATH=$folder/lib ldd "$folder"/bin/* >log
! grep ' => ' log | grep -v "=> $folder/lib/" | grep -Ev 'lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so' ||
  fail "these libraries are not in the folder"

expect 0 '^PASSED' "$folder/run" sound
grep -Eq '^q4_k_a8/cold/1x32x256 .*% .*x .*x$' log || fail "no row stands beside the vendor's"
grep -q '^gpu_name ' sound/check.log || fail "the log does not name the device"
grep -q 'not a GPU time' sound/gpu.json || fail "the times are not labelled"
grep -q 'vendor/int8' sound/gpu.html || fail "the page lacks the vendor's rows"
expect 2 'earlier check' "$folder/run" sound
expect 1 'no device' env QKERN_EMULATOR_DEVICES=none "$folder/run" absent

# A device that is absent skips the tests, and one that cannot be used fails them.
tests=(env "LD_LIBRARY_PATH=$folder/lib" "$folder/bin/kernel-tests" --gtest_filter='Runtime.*')
expect 0 SKIPPED env QKERN_EMULATOR_DEVICES=none "${tests[@]}"
expect 1 'driver is unusable' env QKERN_EMULATOR_DEVICES=unknown "${tests[@]}"

# In place of CUDA's: tests that pass, a sanitizer that objects, and a suite that lacks a library.
echo cuda >"$folder/backend"
mkdir tools
printf '#!/bin/sh\nexit 1\n' >tools/compute-sanitizer
chmod +x tools/compute-sanitizer
for program in "$folder"/bin/*; do printf '#!/bin/sh\n' >"$program"; done
printf '#!/bin/sh\nexit 127\n' >"$folder/bin/qkern-bench"
expect 1 '^FAILED: device compute-sanitizer timing;' env PATH="$work/tools:$PATH" "$folder/run" objected
grep -q 'page: passed' log || fail "a failure stopped the later steps"
