# A program carries the kernels of the formats that it names, and no others.
source tests/packaging/common.sh

cat >"$scratch/one.cpp" <<'END'
#include <qkern/matmul.hpp>
int main() {
  float w[32] = {3}, out[1];
  qkern::matmul(qkern::Weights::from_f32(qkern::Format::q5_1, w, 1, 32), w, 1, out);
  return out[0] > 8.9f && out[0] < 9.1f ? 0 : 1;
}
END

check() {
  "$scratch/one" || fail "$1: the program computed a wrong result"
  local formats
  formats=$(nm --demangle "$scratch/one" | grep -Eo '::([IT]?Q[0-9]_[0-9A-Z]+|(MX|NV)FP4|F8_E4M3|RowInt[48])[,>]' | tr -d ':,>' | sort -u)
  [[ $formats == Q5_1 ]] || fail "$1: the program has the formats" $formats
}

compile_plainly "$scratch/one.cpp" -o "$scratch/one"
check header-only

# A caller's flags need not be the library's.
compile_plainly -DQKERN_COMPILED -ffast-math -fopenmp "$scratch/one.cpp" \
  "$QKERN_BUILD/kernels/libqkern_compiled.a" -Wl,--gc-sections -o "$scratch/one"
check qkern::compiled
