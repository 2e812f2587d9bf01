# FetchContent from a git URL gives qkern::qkern, and builds and downloads nothing else.
source tests/packaging/common.sh

# A repository of the working tree, so that the test sees changes that are not yet committed.
mkdir "$scratch/repository"
cp -R CMakeLists.txt arena benches gpu kernels tests third_party "$scratch/repository"
git -C "$scratch/repository" init --quiet --initial-branch=main
git -C "$scratch/repository" add --all
git -C "$scratch/repository" -c user.name=test -c user.email=test@example.invalid \
  -c commit.gpgsign=false commit --quiet --no-verify --message=snapshot

build_and_run_consumer -DQKERN_URL="file://$scratch/repository" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON

extra=$(find "$scratch/build/_deps" -mindepth 1 -maxdepth 1 ! -name 'qkern-*' ! -name 'xsimd-*')
[[ -z $extra ]] || fail "other dependencies were fetched: $extra"
objects=$(find "$scratch/build/_deps/qkern-build" -name '*.o')
[[ -z $objects ]] || fail "parts of qkern were compiled: $objects"
grep -qx 'CMAKE_BUILD_TYPE:STRING=' "$scratch/build/CMakeCache.txt" ||
  fail "qkern changed the consumer's build type"
(($(grep -cE '"command".* -O2 .*compiled/(formats|entries).cpp' "$scratch/build/compile_commands.json") == 3)) ||
  fail "qkern::compiled would not be optimized"

"$CMAKE" --install "$scratch/build" --prefix "$scratch/prefix"
installed=$(find "$scratch/prefix" -type f)
[[ $installed == */bin/consumer && $installed != *$'\n'* ]] || fail "the consumer installed: $installed"
