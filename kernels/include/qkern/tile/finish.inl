// The output stage: sums are scaled and written where the caller wants them.

template <bool kWholeSums>
QKERN_INLINE void scale_patch(const FinishJob<float> job) noexcept {
  const Destination<float>& to = job.to;
  size_t j = 0;
  for (; j + kLanes <= job.columns; j += kLanes) {
    const F32 factors =
        settle(job.scales != nullptr ? splat(to.scale) * load(job.scales + j) : splat(to.scale));
    const F32 bias = to.bias != nullptr ? load(to.bias + j) : splat(reference::kNoBias);
    for (size_t row = 0; row < job.rows; ++row) {
      F32 sums = load(job.sums + row * kPatchColumns + j);
      sums = kWholeSums ? to_floats(as_bits(sums)) * splat(job.activation_scales[row])
                        : sums + splat(0.0F);
      float* out = to.out + row * to.stride + j;
      const F32 values = settle(settle(sums) * factors) + bias;
      store(out, to.accumulate ? values + load(out) : values);
    }
  }
  for (; j < job.columns; ++j) {
    for (size_t row = 0; row < job.rows; ++row) {
      const float* const from = job.sums + row * kPatchColumns + j;
      const float sum = kWholeSums ? settled(static_cast<float>(read_unaligned<int32_t>(from)) *
                                             job.activation_scales[row])
                                   : *from;
      reference::finish(sum, job.scales, to, row, j);
    }
  }
}

QKERN_KERNEL void finish_floats(const FinishJob<float>& job) noexcept {
  if (job.activation_scales != nullptr) return scale_patch<true>(job);
  scale_patch<false>(job);
}

/// A double near this has no fraction bits: adding it rounds, and leaves an int32 in the low word.
inline constexpr double kRounder = 0x1.8p52;

/// Under this depth a sum is below 2^26, so its product with an f32 has at most 50 bits. Raising
/// the scale by 2^-51 of itself then moves a tie away from zero and moves nothing else onto or past
/// one, so that rounding to nearest gives the same result as rounding half away, whether or not the
/// multiply and add are fused.
inline constexpr size_t kShallowDepth = 4096;
inline constexpr double kTieBreaker = 1 + 0x1p-51;

/// reference::requantize for half a vector of columns, plus kRounder.
template <bool kShallow>
struct Requantizer {
  F64 scale;
  F64 offset;

  QKERN_INLINE static Requantizer of(const float* scales, const int32_t* bias) noexcept {
    const F64 scale = load_doubles(scales);
    return {settle(kShallow ? scale * splat(kTieBreaker) : scale),
            settle(bias != nullptr ? load_doubles(bias) + splat(kRounder) : splat(kRounder))};
  }

  QKERN_INLINE F64 operator()(const int32_t* sums) const noexcept {
    const F64 values = load_doubles(sums);
    const F64 rounded =
        kShallow ? values * scale + offset : settle(round_away(settle(values * scale))) + offset;
    return min(max(rounded, splat(kRounder + reference::kLowestInt32)),
               splat(kRounder + reference::kHighestInt32));
  }
};

template <bool kShallow>
QKERN_INLINE void requantize_patch(const FinishJob<int32_t> job) noexcept {
  constexpr size_t kHalf = kLanes / 2;
  size_t j = 0;
  for (; j + kLanes <= job.columns; j += kLanes) {
    float scales[kLanes];
    store(scales, settle(splat(job.to.scale) * load(job.scales + j)));
    const bool biased = job.to.bias != nullptr;
    const auto low = Requantizer<kShallow>::of(scales, biased ? job.to.bias + j : nullptr);
    const auto high =
        Requantizer<kShallow>::of(scales + kHalf, biased ? job.to.bias + j + kHalf : nullptr);
    for (size_t row = 0; row < job.rows; ++row) {
      const int32_t* sums = job.sums + row * kPatchColumns + j;
      store(job.to.out + row * job.to.stride + j, low_words(low(sums), high(sums + kHalf)));
    }
  }
  for (; j < job.columns; ++j) {
    for (size_t row = 0; row < job.rows; ++row) {
      job.to.out[row * job.to.stride + j] =
          reference::requantize(job.sums[row * kPatchColumns + j], job.to.scale, job.scales[j],
                                job.to.bias != nullptr ? job.to.bias[j] : 0);
    }
  }
}

QKERN_KERNEL void finish_exact(const FinishJob<int32_t>& job) noexcept {
  if (job.depth < kShallowDepth) return requantize_patch<true>(job);
  requantize_patch<false>(job);
}
