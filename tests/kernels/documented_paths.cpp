#include "kernels/documented_paths.hpp"

#include <algorithm>
#include <cmath>

namespace qkern::test {
namespace {

bool has_fast_bf16_dot() {
#if defined(__x86_64__)
  return (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16")) ||
         library::uses_emulated_instructions(Isa::avx512_vnni);
#else
  return false;
#endif
}

}  // namespace

Activations documented_activations(Isa isa, Format format, Activations asked) {
  if (asked == Activations::bf16) {
    const bool has_it = isa == Isa::reference || isa == Isa::amx ||
                        (isa == Isa::avx512_vnni && has_fast_bf16_dot());
    return format == Format::bf16 && has_it ? asked : Activations::f32;
  }
  if (is_float(format)) return Activations::f32;
  return asked == Activations::int8_row && !has_row_scales(format) ? Activations::int8 : asked;
}

std::vector<float> as_activations(Activations used, span<const float> a, size_t k) {
  std::vector<float> worth;
  if (used == Activations::f32) return {a.begin(), a.end()};
  if (used == Activations::bf16) {
    for (const float value : a) {
      int exponent = 0;
      const float fraction = std::frexp(value, &exponent);
      worth.push_back(std::ldexp(std::nearbyint(256 * fraction), exponent - 8));
    }
    return worth;
  }
  for (size_t first = 0; first < a.size();) {
    const size_t count = std::min(used == Activations::int8 ? 32 : k, k - first % k);
    const oracle::QuantizedRow run = oracle::quantize(a.subspan(first, count), 127);
    for (const int8_t value : run.values) worth.push_back(static_cast<float>(value) * run.scale);
    first += count;
  }
  return worth;
}

testing::AssertionResult ran_on(Isa isa, Format format, Activations activations) {
  const ProductPath path = last_product_path();
  activations = documented_activations(isa, format, activations);
  const bool scales_along_k = activations == Activations::f32 || activations == Activations::int8;
  if (isa == Isa::amx && (scales_along_k || path.tiles != Tiles::many_rows)) isa = Isa::avx512_vnni;
  if (isa == Isa::avx_vnni && activations == Activations::f32) isa = Isa::avx2;
  const bool has_matrix_tiles = path.tiles == Tiles::many_rows ||
                                (path.tiles == Tiles::few_rows && format == Format::row_int8 &&
                                 activations == Activations::int8_row);
  if (isa == Isa::neon_i8mm && (activations == Activations::f32 || !has_matrix_tiles)) {
    isa = Isa::neon_dotprod;
  }
  if (path.isa == isa && path.activations == activations &&
      (path.tiles == Tiles::none) == (isa == Isa::reference)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "ran on " << isa_name(path.isa) << " with activations "
                                     << static_cast<int>(path.activations) << ", expected "
                                     << isa_name(isa) << " with " << static_cast<int>(activations);
}

}  // namespace qkern::test
