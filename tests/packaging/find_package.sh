# An installation serves find_package(qkern) and its programs run, even after it has been moved.
source tests/packaging/common.sh

"$CMAKE" --install "$QKERN_BUILD" --prefix "$scratch/first" >/dev/null
mv "$scratch/first" "$scratch/prefix"
if grep -rlF -e "$PWD/" -e "$QKERN_BUILD/" --include='*.cmake' "$scratch/prefix"; then
  fail "the installed package refers to the source or build tree"
fi
build_and_run_consumer -DCMAKE_PREFIX_PATH="$scratch/prefix"

if ((QKERN_HAS_PROGRAMS)); then
  "$scratch/prefix/bin/qkern-bench" --list-isas
  "$scratch/prefix/bin/qkern-compare" --help
fi
