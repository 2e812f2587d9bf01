# A program that calls only the norms carries no matrix kernel.
source tests/packaging/common.sh

matrix_symbols() {
  nm --demangle --defined-only "$1" | grep -Ei 'qkern::.*(gemm|gemv|tile|product|pack)' || true
}

[[ -n $(matrix_symbols "$QKERN_BUILD/tests/bin/kernels_test") ]] ||
  fail "the pattern finds nothing even in a program that has every kernel"

compile_plainly tests/packaging/consumer/main.cpp -o "$scratch/norms"
"$scratch/norms" || fail "the program computed a wrong result"
found=$(matrix_symbols "$scratch/norms")
[[ -z $found ]] || fail "matrix kernels were linked in: $found"
