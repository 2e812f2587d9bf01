// Codebook entries by permutations, each of which searches 128 bytes of a table. An index's higher
// bits choose among their results. Even for 2,048 entries, that beats gathering.

/// Which shorts of `indices` have `bit` set.
QKERN_INLINE uint32_t shorts_with(I32 indices, size_t bit) noexcept {
  return QKERN_VNNI(_mm512_test_epi16_mask)(raw(indices),
                                            raw(splat(static_cast<int32_t>(bit * 0x00010001))));
}

/// Replaces the `chosen` shorts of `indices` by their entries among 64.
QKERN_INLINE I32 look_up_some(const uint16_t* table, I32 indices, uint32_t chosen) noexcept {
  return lanes(QKERN_VNNI(_mm512_mask2_permutex2var_epi16)(load_as<__m512i>(table), raw(indices),
                                                           chosen, load_as<__m512i>(table + 32)));
}

/// Replaces each short of `indices` by its entry of the `table`.
template <size_t kEntries, size_t kCount>
QKERN_INLINE void search_shorts(const uint16_t* table, I32 (&indices)[kCount]) noexcept {
  I32 low[kCount];
  I32 high[kCount];
  if constexpr (kEntries > 128) {
    std::copy_n(indices, kCount, low);
    std::copy_n(indices, kCount, high);
    search_shorts<kEntries / 2>(table, low);
    search_shorts<kEntries / 2>(table + kEntries / 2, high);
  }
  QKERN_UNROLL
  for (size_t i = 0; i < kCount; ++i) {
    const uint32_t is_high = shorts_with(indices[i], kEntries / 2);
    if constexpr (kEntries > 128) {
      indices[i] = lanes(QKERN_VNNI(_mm512_mask_blend_epi16)(is_high, raw(low[i]), raw(high[i])));
    } else {
      indices[i] = look_up_some(table + 64, look_up_some(table, indices[i], ~is_high), is_high);
    }
  }
}

#if !defined(QKERN_EMULATED_VNNI_HEADER)

/// AVX512_VBMI, which only this tier's oldest CPUs lack. Until it is initialised it says no.
template <class Unused>
inline const bool kPermutesBytes = permutes_bytes();

/// The `chosen` bytes of `indices` become their entries among 128.
QKERN_INLINE I32 look_up_some(const uint8_t* table, I32 indices, uint64_t chosen) noexcept {
  asm("vpermi2b {%3, %2, %0%{%1%}|%0%{%1%}, %2, %3}"
      : "+v"(indices)
      : "Yk"(chosen), "v"(load_as<I32>(table)), "v"(load_as<I32>(table + 64)));
  return indices;
}

/// The bytes of `table` at 64 indices a vector, which come as their low bytes and their high ones.
template <size_t kEntries, size_t kCount>
QKERN_INLINE void search_bytes(const uint8_t* table, const I32 (&lows)[kCount],
                               const I32 (&highs)[kCount], I32 (&found)[kCount]) noexcept {
  I32 upper[kCount];
  if constexpr (kEntries > 256) {
    search_bytes<kEntries / 2>(table, lows, highs, found);
    search_bytes<kEntries / 2>(table + kEntries / 2, lows, highs, upper);
  }
  QKERN_UNROLL
  for (size_t i = 0; i < kCount; ++i) {
    if constexpr (kEntries > 256) {
      const uint64_t is_high =
          _mm512_test_epi8_mask(raw(highs[i]), _mm512_set1_epi8(kEntries / 512));
      found[i] = lanes(_mm512_mask_blend_epi8(is_high, raw(found[i]), raw(upper[i])));
    } else {
      const uint64_t is_high = _mm512_movepi8_mask(raw(lows[i]));
      found[i] = look_up_some(table + 128, look_up_some(table, lows[i], ~is_high), is_high);
    }
  }
}

/// Transposes the two bytes of each short with those of its twin in the other vector.
QKERN_INLINE void swap_bytes(I32 first, I32 second, I32& lows, I32& highs) noexcept {
  const I32 swapped = (first >> 8 ^ second) & 0x00ff00ff;
  lows = first ^ shift_left(swapped, 8);
  highs = second ^ swapped;
}

#endif

/// Replaces each 16-bit half of `indices` by its entry of the `table`.
template <size_t kEntries, size_t kCount>
QKERN_INLINE void look_up_shorts(const ShortTable<kEntries>& table,
                                 I32 (&indices)[kCount]) noexcept {
#if !defined(QKERN_EMULATED_VNNI_HEADER)
  // With bytes, one permutation serves twice the indices and twice the entries.
  if (kPermutesBytes<ShortTable<kEntries>>) {
    I32 lows[kCount / 2], highs[kCount / 2], low_bytes[kCount / 2], high_bytes[kCount / 2];
    QKERN_UNROLL
    for (size_t i = 0; i < kCount / 2; ++i)
      swap_bytes(indices[2 * i], indices[2 * i + 1], lows[i], highs[i]);
    search_bytes<kEntries>(table.low_bytes, lows, highs, low_bytes);
    search_bytes<kEntries>(table.high_bytes, lows, highs, high_bytes);
    QKERN_UNROLL
    for (size_t i = 0; i < kCount / 2; ++i)
      swap_bytes(low_bytes[i], high_bytes[i], indices[2 * i], indices[2 * i + 1]);
    return;
  }
#endif
  search_shorts<kEntries>(table.shorts, indices);
}
