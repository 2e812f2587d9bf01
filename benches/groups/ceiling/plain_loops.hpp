// What a first attempt would write: f32, one value at a time. The core rows are given as multiples
// of these, so the build compiles them at -O2 with the vectorizer off.
#pragma once

#include <cstdint>
#include <span>

namespace qkern::bench::plain {

/// Takes an even count of values, not all zero, and returns the scale.
float quantize(std::span<const float> values, std::span<std::uint8_t> packed);

void layer_norm(std::span<const float> x, std::span<const float> gamma, std::span<const float> beta,
                float eps, std::span<float> out);
void rms_norm(std::span<const float> x, std::span<const float> gamma, float eps,
              std::span<float> out);

}  // namespace qkern::bench::plain
