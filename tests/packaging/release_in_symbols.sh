# Two releases in one process share no symbol that depends on qkern's code or layout.
source tests/packaging/common.sh

release=v$(sed -n 's/^#define QKERN_VERSION_[A-Z]* //p' kernels/include/qkern/base/version.hpp | paste -sd _)
cat >"$scratch/user.cpp" <<'END'
#include <qkern/gguf.hpp>
#include <qkern/qkern.hpp>
auto use(const char* path, std::vector<qkern::QuantizedActivations> inputs, qkern::Options options) {
  std::vector<qkern::Weights> all{qkern::GgufFile(path).tensors()[0].weights()};
  qkern::matmul(all[0], inputs[0], {}, {}, options);
  return std::tuple(all, qkern::WeightArena(64), qkern::Int8Weights(), qkern::last_product_path());
}
END
compile_plainly -O0 -DQKERN_COMPILED -c "$scratch/user.cpp" -o "$scratch/user.o"
symbols=$(nm --extern-only --defined-only "$scratch/user.o" "$QKERN_BUILD/kernels/libqkern_compiled.a" | grep 5qkern)
[[ $symbols == *"$release"* ]] || fail "no symbol has $release"
# Enumerations only grow, and an exception must be caught across libraries.
bare=$(grep -v "$release" <<<"$symbols" | c++filt |
  sed -E 's/qkern::(Format|Isa|Activations|ReadOrder|GgufError)\b//g' | grep qkern:: || true)
[[ -z $bare ]] || fail "these name no release:"$'\n'"$bare"
