// Codes as floats.

/// The `kBits` bits from `bit` of each word, less `kOffset`, without a conversion: they are masked
/// into the fraction of a power of two that gives them the weight of whole numbers, which is then
/// subtracted. They must lie within one byte.
template <int kBits, int kOffset>
QKERN_INLINE F32 field_values(I32 words, int bit) noexcept {
  const I32 half = bit < 16 ? words : words >> 16;
  const auto power = static_cast<float>(1 << (23 - bit % 16));
  const int32_t mask = __builtin_bit_cast(int32_t, power) | ((1 << kBits) - 1) << bit % 16;
  const I32 bits = settle(half | splat(~0xffff)) & splat(mask);
  return settle(as_floats(bits) - splat(power + kOffset));
}
