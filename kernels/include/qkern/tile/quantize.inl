// Quantizers.

inline constexpr int32_t kMagnitudeMask = 0x7fffffff;

QKERN_INLINE I32 magnitudes(F32 values) noexcept {
  return as_bits(values) & splat(kMagnitudeMask);
}

/// values * inverse_scale, rounded half away from zero.
QKERN_INLINE I32 quantize(F32 values, F32 inverse_scale) noexcept {
  const F32 scaled = settle(values * inverse_scale);
  const I32 sign = as_bits(scaled) & splat(~kMagnitudeMask);
  return truncate(scaled + as_floats(sign | as_bits(splat(kUnderHalfFloat))));
}

// Compares bits, so that a NaN wins.
QKERN_KERNEL float largest_magnitude(const float* values, size_t count) noexcept {
  if (count < kLanes) return reference::largest_magnitude(values, count);
  I32 largest = magnitudes(load(values + count - kLanes));
  I32 other = largest;
  size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    largest = max(largest, magnitudes(load(values + i)));
    other = max(other, magnitudes(load(values + i + kLanes)));
  }
  if (i + kLanes <= count) other = max(other, magnitudes(load(values + i)));
  return float_from_bits(static_cast<uint32_t>(max_lane(max(largest, other))));
}

QKERN_KERNEL void to_int8(const float* values, size_t count, float inverse_scale,
                          int8_t* out) noexcept {
  const F32 inverse = splat(inverse_scale);
  size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    store_bytes(out + i, quantize(load(values + i), inverse),
                quantize(load(values + i + kLanes), inverse));
  }
  reference::to_int8(values + i, count - i, inverse_scale, out + i);
}

/// kLanes bytes of nibbles, one a lane.
QKERN_INLINE I32 quantize_pairs(const float* values, F32 inverse_scale) noexcept {
  F32 first;
  F32 second;
  load_pairs(values, first, second);
  return (quantize(first, inverse_scale) << 4) | (quantize(second, inverse_scale) & splat(15));
}

QKERN_KERNEL void to_nibbles(const float* values, size_t count, float inverse_scale,
                             uint8_t* out) noexcept {
  const F32 inverse = splat(inverse_scale);
  size_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    store_bytes(out + i / 2, quantize_pairs(values + i, inverse),
                quantize_pairs(values + i + 2 * kLanes, inverse));
  }
  reference::to_nibbles(values + i, count - i, inverse_scale, out + i / 2);
}

QKERN_KERNEL void from_nibbles(const uint8_t* packed, size_t count, float scale,
                               float* out) noexcept {
  const F32 factor = splat(scale);
  size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    const I32 pairs = load_bytes(packed + i / 2);
    store_pairs(out + i, to_floats(pairs >> 4) * factor, to_floats((pairs << 28) >> 28) * factor);
  }
  reference::from_nibbles(packed + i / 2, count - i, scale, out + i);
}

QKERN_INLINE void to_group(const float* values, QuantizedGroup& out) noexcept {
  I32 largest = magnitudes(load(values));
  QKERN_UNROLL
  for (size_t i = kLanes; i < kGroupDepth; i += kLanes) {
    largest = max(largest, magnitudes(load(values + i)));
  }
  const Scale scale =
      reference::activation_scale(float_from_bits(static_cast<uint32_t>(max_lane(largest))));
  QKERN_UNROLL
  for (size_t i = 0; i < kGroupDepth; i += 2 * kLanes) {
    store_bytes(out.values + i, quantize(load(values + i), splat(scale.inverse)),
                quantize(load(values + i + kLanes), splat(scale.inverse)));
  }
  out.scale = scale.scale;
}

QKERN_KERNEL void to_groups(const float* values, size_t count, QuantizedGroup* out) noexcept {
  for (; count >= kGroupDepth; count -= kGroupDepth, values += kGroupDepth)
    to_group(values, *out++);
  if (count != 0) to_group(Padded<float, kGroupDepth>(values, count).values, *out);
}

inline constexpr QuantizeKernels kQuantize{largest_magnitude, to_int8, to_groups};
inline constexpr NibbleKernels kNibbles{to_nibbles, from_nibbles};
