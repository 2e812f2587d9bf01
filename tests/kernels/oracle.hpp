// What every kernel should return, worked out from docs/numerics.md with none of the library's
// code.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/library.hpp"

namespace qkern::test {

struct Shape {
  size_t m, n, k;
};

struct Int8Problem {
  Shape shape;
  std::vector<int8_t> a;
  float a_scale;
  std::vector<int8_t> b;
  std::vector<float> b_scales;
  std::vector<int32_t> bias;
};

namespace oracle {

std::vector<int32_t> qgemm(const Int8Problem& problem);

struct QuantizedRow {
  float scale;
  std::vector<int8_t> values;
};

// `levels` is 7 for int4 and 127 for int8.
QuantizedRow quantize(span<const float> values, int levels);
std::vector<uint8_t> to_nibbles(span<const int8_t> values);

inline constexpr size_t kBlockValues = 32;
inline constexpr size_t kBlockBytes = 18;

float f16_value(std::uint16_t bits);
std::vector<std::byte> to_q4_0(span<const float> values);
std::vector<float> from_q4_0(span<const std::byte> blocks);

// The matrix that `format` holds in place of `w`.
std::vector<float> stored_weights(WeightClass format, span<const float> w, size_t cols);

std::vector<double> product(Shape shape, span<const float> a, float a_scale, span<const float> w);

// The most that each output can differ from product(): by rounding in f32, in any order of
// summation, and by quantizing activations to int8 in runs of up to `group` (0: not quantized).
std::vector<double> product_bounds(Shape shape, span<const float> a, float a_scale,
                                   span<const float> w, size_t group);

// An empty `beta` selects the RMS norm. `x` holds whole rows of gamma.size() values.
std::vector<double> norm(span<const float> x, span<const float> gamma, span<const float> beta,
                         float eps);

}  // namespace oracle
}  // namespace qkern::test
