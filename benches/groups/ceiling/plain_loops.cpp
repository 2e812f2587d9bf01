#include "groups/ceiling/plain_loops.hpp"

#include <algorithm>
#include <cmath>

namespace qkern::bench::plain {

float quantize(std::span<const float> values, std::span<std::uint8_t> packed) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  const float scale = largest / 7;
  const auto nibble = [inverse = 1 / scale](float value) {
    return std::clamp(static_cast<int>(std::round(value * inverse)), -8, 7) & 0xF;
  };
  for (std::size_t i = 0; i < packed.size(); ++i) {
    packed[i] = static_cast<std::uint8_t>(nibble(values[2 * i]) << 4 | nibble(values[2 * i + 1]));
  }
  return scale;
}

void layer_norm(std::span<const float> x, std::span<const float> gamma, std::span<const float> beta,
                float eps, std::span<float> out) {
  const auto count = static_cast<float>(x.size());
  float sum = 0;
  for (const float value : x) sum += value;
  const float mean = sum / count;
  float squares = 0;
  for (const float value : x) squares += (value - mean) * (value - mean);
  const float inverse = 1 / std::sqrt(squares / count + eps);
  for (std::size_t i = 0; i < x.size(); ++i) out[i] = gamma[i] * (x[i] - mean) * inverse + beta[i];
}

void rms_norm(std::span<const float> x, std::span<const float> gamma, float eps,
              std::span<float> out) {
  float squares = 0;
  for (const float value : x) squares += value * value;
  const float inverse = 1 / std::sqrt(squares / static_cast<float>(x.size()) + eps);
  for (std::size_t i = 0; i < x.size(); ++i) out[i] = gamma[i] * x[i] * inverse;
}

}  // namespace qkern::bench::plain
