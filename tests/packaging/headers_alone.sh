# The headers install, and are found, when nothing has been built.
source tests/packaging/common.sh

"$CMAKE" -S . -B "$scratch/qkern" --no-warn-unused-cli -DQKERN_BUILD_{TESTS,BENCHES}=OFF \
  -DQKERN_GPU=emulator -Dxsimd_DIR="$XSIMD_CONFIG" -DFETCHCONTENT_SOURCE_DIR_XSIMD="$XSIMD_SOURCE"
"$CMAKE" --install "$scratch/qkern" --prefix "$scratch/prefix" >/dev/null
build_and_run_consumer -DCMAKE_PREFIX_PATH="$scratch/prefix"
