# A -march=native target is compiled again on another CPU, through ccache too, and only then.
source tests/packaging/common.sh

# A compiler to which -march=native means whatever $CPU says, and which logs the objects it makes.
cat >"$scratch/c++" <<END
#!/usr/bin/env bash
[[ \$* != *-march=native* || " \$* " != *' -c '* ]] || echo "\$CPU" >>'$scratch/compiled'
exec '$CXX' "\${@/-march=native/-DCPU_\$CPU}"
END
chmod +x "$scratch/c++"
echo 'int one() { return 1; }' >"$scratch/one.cpp"
cat >"$scratch/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(moved CXX)
include("$PWD/tests/native_cpu/native_cpu.cmake")
add_library(one OBJECT one.cpp)
target_compile_options(one PRIVATE -march=native)
qkern_rebuild_on_another_cpu(one)
END

export CCACHE_DIR=$scratch/cache
CPU=old "$CMAKE" -S "$scratch" -B "$scratch/build" -DCMAKE_CXX_COMPILER="$scratch/c++" \
  -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache)"
for cpu in old old new new; do CPU=$cpu "$CMAKE" --build "$scratch/build"; done
compiled=$(xargs <"$scratch/compiled")
[[ $compiled == 'old new' ]] || fail "compiled for '$compiled', expected 'old new'"
