// Codebook entries, for a tier that must fetch them one by one.

/// Replaces each 16-bit half of `indices` by its entry of the `whole` table.
template <size_t kEntries, size_t kCount>
QKERN_INLINE void look_up_shorts(const ShortTable<kEntries>& whole,
                                 I32 (&indices)[kCount]) noexcept {
  using Shorts [[gnu::vector_size(16)]] = uint16_t;
  const uint16_t* const table = whole.shorts;
  uint16_t halves[kCount * kLanes * 2];
  std::memcpy(halves, indices, sizeof halves);
  Shorts found[kCount * kLanes / 4];
  QKERN_UNROLL
  for (size_t i = 0; i < kCount * kLanes / 4; ++i) {
    const uint16_t* const at = halves + 8 * i;
    found[i] = Shorts{table[at[0]], table[at[1]], table[at[2]], table[at[3]],
                      table[at[4]], table[at[5]], table[at[6]], table[at[7]]};
  }
  QKERN_UNROLL
  for (size_t i = 0; i < kCount; ++i) indices[i] = load_as<I32>(found + i * kLanes / 4);
}
