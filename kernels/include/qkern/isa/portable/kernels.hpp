// The portable tier. xsimd has no widening multiply, so integer products also run on the f32 tiles,
// in pieces short enough to be exact.
#pragma once

#include "qkern/isa/portable/vectors.hpp"

#define QKERN_TARGET

namespace qkern::detail::inline QKERN_FLAGS::portable {

// Twelve sums or fewer, which leaves room in sixteen registers.
inline constexpr size_t kFloatTileRows = kLanes == 4 ? 3 : 6;
inline constexpr size_t kFloatTilePanels = 1;
inline constexpr size_t kFloatTileDepth = 256;

#include "qkern/isa/shared/vector_kernels.inl"

struct Widened {
  static void block(const int8_t* values, float* out) noexcept {
    for (size_t i = 0; i < kBlockDepth; i += kLanes) {
      store(out + i, to_floats(load_bytes(values + i)));
    }
  }
};

struct RoundedThroughInt8 {
  static void block(const float* values, float* out) noexcept {
    const reference::Scale scale =
        reference::activation_scale(largest_magnitude(values, kBlockDepth));
    for (size_t i = 0; i < kBlockDepth; i += kLanes) {
      const I32 quantized = quantize(load(values + i), splat(scale.inverse));
      store(out + i, to_floats(quantized) * splat(scale.scale));
    }
  }
};

struct RowDot {
  using I16 = xsimd::batch<std::int16_t>;
  static constexpr size_t kStep = kVectorBytes;
  static constexpr int32_t kBias = 0;

  struct Widened {
    I16 even;
    I16 odd;
  };

  static Widened activations(const int8_t* bytes) noexcept {
    const auto pairs = load_as<I16>(bytes);
    return {(pairs << 8) >> 8, pairs >> 8};
  }

  static I32 accumulate(I32 sums, const int8_t* b, const Widened& a) noexcept {
    const Widened weights = activations(b);
    // Two products reach 32,768 but never -32,768, so it is their negated sum that fits int16.
    const auto negated = as<I32>(I16(0) - weights.even * a.even - weights.odd * a.odd);
    return sums - ((negated << 16) >> 16) - (negated >> 16);
  }
};

#include "qkern/isa/shared/row_dots.inl"

inline constexpr ExactProductKernels kExactProduct{kFloatKernels<RowInt8, int8_t, int32_t, Widened>,
                                                   row_dots, finish_exact};

template <class Format>
inline constexpr FloatProductKernels kFloatProduct{
    kFloatKernels<Format>, kFloatKernels<Format, float, float, RoundedThroughInt8>, finish_floats};

}  // namespace qkern::detail::inline QKERN_FLAGS::portable

#undef QKERN_TARGET
