// The Dot of any tier with an instruction that adds four byte products to each 32-bit lane.
// The tier provides:
//
//   kUnsignedWeights                     whether that instruction takes one operand unsigned
//   dot_bytes(sums, weights, values)     the instruction
//   load_quad(values)                    four activations, as dot_quad wants them
//   dot_quad(sums, weights, quad)        the instruction, with the same four in every lane

template <class WeightFormat, size_t kDepth = WeightFormat::kLargestGroup>
struct ByteDot {
  using Format = WeightFormat;

  /// How many activations share a scale, and so how long a sum stays in registers.
  static constexpr size_t kGroupDepth = kDepth;
  static constexpr size_t kPlanes = 1;

  /// The independent sums that hide the latency of `accumulate`.
  static constexpr size_t kSumsInFlight = 8;
  /// What `weights` leaves added to each value. Nibbles are small enough to pass as signed bytes.
  static constexpr int32_t kBias = kUnsignedWeights || Format::kBits == 4 ? Format::kOffset : 0;

  /// Stores 32 activations in their group, and adds what `start` needs of them to `totals`.
  QKERN_INLINE static I32 store_block(const int8_t* values, int8_t* plane, I32 totals) noexcept {
    std::memcpy(plane, values, kBlockDepth);
    QKERN_UNROLL
    for (size_t i = 0; i < kBlockDepth; i += kLanes) totals = totals + load_bytes(values + i);
    return totals;
  }

  QKERN_INLINE static int32_t start(I32 totals) noexcept { return -kBias * sum_lanes(totals); }

  /// The first or second quad of a step, from the words that hold it.
  QKERN_INLINE static I32 weights(const std::byte* words, size_t quad) noexcept {
    if constexpr (Format::kBits == 4) {
      return nibble_quad(load(words), quad);
    } else {
      return kUnsignedWeights ? load(words) : signed_words<Format>(load(words));
    }
  }

  QKERN_INLINE static I32 activations(const int8_t* quad) noexcept { return load_quad(quad); }

  QKERN_INLINE static I32 accumulate(I32 sums, I32 weights, I32 activations) noexcept {
    return dot_quad(sums, weights, activations);
  }

  /// Adds two chains of sums.
  QKERN_INLINE static I32 combine(I32 left, I32 right) noexcept { return left + right; }

  /// A group's sums as one int32 a lane.
  QKERN_INLINE static I32 widen(I32 sums) noexcept { return sums; }
};

struct RowDot {
  static constexpr size_t kStep = kVectorBytes;
  static constexpr int32_t kBias = ByteDot<RowInt8>::kBias;

  QKERN_INLINE static I32 activations(const int8_t* a) noexcept {
    return load(reinterpret_cast<const std::byte*>(a));
  }

  QKERN_INLINE static I32 accumulate(I32 sums, const int8_t* b, I32 activations) noexcept {
    const I32 words = load(reinterpret_cast<const std::byte*>(b));
    return dot_bytes(sums, kUnsignedWeights ? signed_words<RowInt8>(words) : words, activations);
  }
};
