# An installed libqkern serves a C99 program by pkg-config and by CMake, even after it has been moved.
source tests/packaging/common.sh

"$CMAKE" --install "$QKERN_BUILD" --prefix "$scratch/first" >/dev/null
mv "$scratch/first" "$scratch/prefix"
example=$scratch/prefix/share/doc/qkern/multiply.c
library=$(find "$scratch/prefix" -name libqkern.so.0)
expected='q4_0, 256 by 1024: 512.0'

flags=$(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs qkern)
"$CXX" -x c -std=c99 -pedantic -Wall -Wextra -Werror "$example" -x none $flags -o "$scratch/example"
[[ $(LD_LIBRARY_PATH=${library%/*} "$scratch/example") == "$expected" ]] || fail "by pkg-config"

cat >"$scratch/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(example)
find_package(qkern 0.2 REQUIRED COMPONENTS c)
add_executable(example "$example")
target_link_libraries(example PRIVATE qkern::c)
END
"$CMAKE" -S "$scratch" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$scratch/prefix" \
  -DCMAKE_DISABLE_FIND_PACKAGE_{OpenMP,xsimd}=ON --no-warn-unused-cli
"$CMAKE" --build "$scratch/build"
[[ $("$scratch/build/example") == "$expected" ]] || fail "by CMake"

dynamic=$(readelf --dynamic "$library")
[[ $dynamic == *'soname: [libqkern.so.0]'* ]] || fail "the soname: $dynamic"
[[ $dynamic != *omp.so* ]] || fail "it needs OpenMP"
diff <(grep -o '\bqkern_[a-z0-9_]*(' kernels/include/qkern/qkern.h | tr -d '(' | sort -u) \
  <(nm --dynamic --defined-only "$library" | awk '$2 != "A" { sub(/@.*/, ""); print $3 }' | sort) ||
  fail "the exports are not the header's functions"
