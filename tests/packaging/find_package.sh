# An installation serves find_package(qkern) and its programs run, even after it has been moved.
source tests/packaging/common.sh

"$CMAKE" --install "$QKERN_BUILD" --prefix "$scratch/first" >/dev/null
mv "$scratch/first" "$scratch/prefix"
if grep -rlF -e "$PWD/" -e "$QKERN_BUILD/" --include='*.cmake' "$scratch/prefix"; then
  fail "the installed package refers to the source or build tree"
fi
build_and_run_consumer -DCMAKE_PREFIX_PATH="$scratch/prefix"
[[ -x $scratch/build/compiled_consumer ]] || fail "qkern::compiled was not found"

if ((QKERN_HAS_PROGRAMS)); then
  "$scratch/prefix/bin/qkern-bench" --list-isas
  "$scratch/prefix/bin/qkern-compare" --help
  "$CXX" -x c -shared -fPIC -I"$scratch/prefix/include" "$scratch"/prefix/share/doc/qkern/q8_0_kernel.c \
    -o "$scratch/mine.so"
  "$scratch/prefix/bin/qkern-bench" --kernel="$scratch/mine.so" \
    --kernel="$scratch/prefix/lib/qkern/qkern.so" --formats=q8_0 --shapes=1x8x32 --race-time=0 \
    --benchmark_min_time=0.0001 >"$scratch/race"
  grep example_1t_hot "$scratch/race" && grep qkern_2_1t_hot "$scratch/race" ||
    fail "an installed plug-in was not raced"
fi
