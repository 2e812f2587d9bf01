// The inputs that every lane of one kernel and shape is given.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "peers/names.hpp"
#include "workloads/data.hpp"
#include "workloads/shapes.hpp"

namespace qkern::bench::versus {

inline constexpr float kNormEps = 1e-5F;

/// 32 weights in GGUF's Q4_0 format.
struct Q4Block {
  static constexpr std::size_t kValues = 32;

  std::uint16_t half_scale;
  std::array<std::uint8_t, kValues / 2> nibbles;

  /// Problems draw only normal scales, so this reads no others.
  [[nodiscard]] float scale() const;
  [[nodiscard]] int nibble(std::size_t i) const {
    return i < nibbles.size() ? nibbles[i] & 15 : nibbles[i - nibbles.size()] >> 4;
  }
};
static_assert(sizeof(Q4Block) == 18);

/// Seeded random inputs. A product is out[m,n] = a[m,k] * w[n,k]^T; a norm has m rows of n values.
struct Problem : Shape {
  Problem(Kernel kind, Shape shape);

  void dequantize_q4_row(std::size_t row, std::span<float> values) const;

  Kernel kernel;
  Buffer<std::int8_t> a_i8;  // int8: the whole range, -128 too
  Buffer<std::int8_t> w_i8;
  Buffer<float> a_f32;  // int4 and norms
  Buffer<Q4Block> w_q4;
  Buffer<float> gamma;
  Buffer<float> beta;
};

/// The same values for a library that takes unsigned ones with a zero point of 128.
Buffer<std::uint8_t> offset_by_128(const Buffer<std::int8_t>& values);

}  // namespace qkern::bench::versus
