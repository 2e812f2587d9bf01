// Tiles that multiply in f32.

/// Kernel::prepare: a tile's activations group by group, each row's in turn. `Form::write` stores
/// 32 of them in its kBytes.
template <class Form>
QKERN_KERNEL void prepare_floats(const Rows<float>& rows, std::byte* out) noexcept {
  const size_t whole = rows.depth / kGroupDepth * kGroupDepth;
  for (size_t row = 0; row < rows.count; ++row) {
    const float* values = rows.row(row).values;
    std::byte* group = out + row * Form::kBytes;
    for (size_t i = 0; i < whole; i += kGroupDepth, group += rows.count * Form::kBytes) {
      Form::write(values + i, group);
    }
    if (whole == rows.depth) continue;
    Form::write(Padded<float, kGroupDepth>(values + whole, rows.depth - whole).values, group);
  }
}

struct PlainFloats {
  static constexpr size_t kBytes = kGroupDepth * sizeof(float);

  QKERN_INLINE static void write(const float* values, std::byte* out) noexcept {
    QKERN_UNROLL
    for (size_t i = 0; i < kGroupDepth; i += kLanes)
      store_as(out + i * sizeof(float), load(values + i));
  }
};

/// How a FloatTile multiplies: a 32-bit word of each operand holds kDepth values along k.
struct FloatDot {
  static constexpr size_t kDepth = 1;

  QKERN_INLINE static F32 accumulate(F32 sums, F32 weights, F32 activations) noexcept {
    return multiply_add(weights, activations, sums);
  }
};

template <size_t kRows, size_t kVectors>
QKERN_INLINE void clear(F32 (&sums)[kRows][kVectors]) noexcept {
  QKERN_UNROLL
  for (size_t i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = splat(0.0F);
}

template <size_t kRows, size_t kVectors>
QKERN_INLINE void add_to_sums(const TileJob& job, const F32 (&sums)[kRows][kVectors]) noexcept {
  auto* const first = static_cast<float*>(job.sums);
  QKERN_UNROLL
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    float* const out = first + i / kVectors * kPatchColumns + i % kVectors * kLanes;
    store(out, load(out) + sums[i / kVectors][i % kVectors]);
  }
}

template <Float F>
QKERN_INLINE F32 load_floats(const std::byte* from) noexcept {
  if constexpr (std::is_same_v<F, Float16>) return load_halves(from);
  if constexpr (std::is_same_v<F, BFloat16>) return as_floats(load_shorts(from) << 16);
  if constexpr (std::is_same_v<F, F8_E4M3>) return load_e4m3(from);
  return load_as<F32>(from);
}

/// Weights of a float format. With Float32 it also serves every format's expanded strips.
/// A step of four words has `kStepFetches` prefetches of the next strip.
template <Float F, size_t kPanels, size_t kStepFetches, class Dot>
struct FloatTile {
  static constexpr size_t kGroupWords = kGroupDepth / Dot::kDepth;
  static constexpr size_t kPieceDepth = kGroupDepth;
  static constexpr size_t kPieceBytes = kGroupWords * sizeof(float);
  static constexpr size_t kVectors = kPanels * kPanelVectors;
  static constexpr size_t kStep = 4;

  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& job) noexcept {
    PanelCursor panels = PanelCursor::of(job);
    const auto* a = reinterpret_cast<const float*>(job.activations);
    const auto* next_a = reinterpret_cast<const float*>(job.next_activations);
    Prefetcher<kPanels, kGroupWords / kStep * kStepFetches> fetcher(job);
    start_sums<kRows, kPanels>(job);
    F32 sums[kRows][kVectors];
    clear(sums);

    for (const float* end = a + job.depth / Dot::kDepth * kRows; a != end;
         a += kGroupWords * (kRows - 1)) {
      QKERN_UNROLL_BY(1)
      for (const float* group_end = a + kGroupWords; a != group_end;
           a += kStep, panels.advance(kStep * kFloatLineBytes<F>)) {
        QKERN_UNROLL
        for (size_t i = 0; i < kStep; ++i) {
          if (i < kStepFetches) fetcher.fetch();
          if (kRows > 2 && i % 2 == 1) {
            __builtin_prefetch(next_a);
            next_a += 2 * kRows;
          }
          F32 weights[kVectors];
          QKERN_UNROLL
          for (size_t v = 0; v < kVectors; ++v) {
            weights[v] = load_floats<F>(
                lanes_at<sizeof(typename F::Bits)>(panels, v, i * kFloatLineBytes<F>));
          }
          QKERN_UNROLL
          for (size_t r = 0; r < kRows; ++r) {
            forget_loads();
            const F32 activation =
                as_floats(splat(read_unaligned<int32_t>(a + r * kGroupWords + i)));
            QKERN_UNROLL
            for (size_t v = 0; v < kVectors; ++v) {
              sums[r][v] = Dot::accumulate(sums[r][v], weights[v], activation);
            }
          }
        }
      }
    }
    add_to_sums(job, sums);
  }
};

template <Quantized F>
QKERN_INLINE F32 dequantize(F32 values, F32 scales, F32 minima) noexcept {
  if constexpr (F::Scales::kHasMinimum) return multiply_add(values, scales, minima);
  return RowScaled<F> ? values : values * scales;
}

/// Kernel::expand: a panel as Float32 would hold it, but for any row scales.
template <Float F>
QKERN_KERNEL void expand_to_floats(const std::byte* panel, size_t first, size_t depth,
                                   std::byte* out) noexcept {
  panel += first * kFloatLineBytes<F>;
  QKERN_UNROLL_BY(8)
  for (size_t i = 0; i < depth * kPanelRows; i += kLanes) {
    store_as(out + i * sizeof(float), load_floats<F>(panel + i * sizeof(typename F::Bits)));
  }
}

template <Quantized F>
QKERN_KERNEL void expand_to_floats(const std::byte* panel, size_t first, size_t depth,
                                   std::byte* out) noexcept {
  using Reader = BlockReader<F>;
  using Scheme = SchemeOf<F>;
  const size_t end = (first + depth) / kGroupDepth;
  for (size_t group = first / kGroupDepth; group < end; ++group, out += kGroupDepth * kLineBytes) {
    Reader block(PanelCursor{panel + group / Reader::kGroups * Reader::kBytes});
    const size_t in_block = group % Reader::kGroups;
    block.template enter<kPanelVectors>(in_block);
    QKERN_UNROLL_BY(1)
    for (size_t v = 0; v < kPanelVectors; ++v) {
      F32 scales{};
      F32 minima{};
      QKERN_UNROLL
      for (size_t quad = 0; quad < kGroupQuads; ++quad) {
        if (quad % Scheme::kQuads == 0) {
          const size_t span = in_block * Scheme::kSpans + quad / Scheme::kQuads;
          scales = block.scales(v, span);
          if constexpr (Scheme::kHasMinimum) minima = block.minima(v, span);
        }
        const I32 words = block.words(v, in_block, quad);
        QKERN_UNROLL
        for (size_t i = 0; i < kQuadDepth; ++i) {
          store_as(out + (quad * kQuadDepth + i) * kLineBytes + v * sizeof(F32),
                   dequantize<F>(Reader::values(words, quad, i), scales, minima));
        }
      }
    }
  }
}

/// Quantized weights for so few rows that each goes from its word straight to the multiplier.
template <Quantized F>
struct DecodingTile {
  static constexpr size_t kPieceDepth = kGroupDepth;
  static constexpr size_t kPieceBytes = PlainFloats::kBytes;
  using Reader = BlockReader<F>;
  using Scheme = SchemeOf<F>;
  static constexpr size_t kVectors = kPanelVectors;
  /// A minimum goes into each weight instead, as its share of a sum would cancel most of the rest.
  static constexpr bool kScalesSums = Scheme::kHasScale && !Scheme::kHasMinimum;

  /// Enough to hide the multiplier's latency, and still leave registers for decoding. Eight pay
  /// only if they need not be added up after each span.
  static constexpr size_t kSums = kVectors == 1 && !kScalesSums ? 8 : 4;

  template <size_t kRows>
  using Sums = F32[std::max(kSums / (kRows * kVectors), size_t{1})][kRows][kVectors];

  template <size_t kChains, size_t kRows>
  QKERN_INLINE static void multiply_quad(F32 (&sums)[kChains][kRows][kVectors], const Reader& block,
                                         size_t group, size_t quad, const float* a) noexcept {
    const size_t span = group * Scheme::kSpans + quad / Scheme::kQuads;
    I32 words[kVectors];
    QKERN_UNROLL
    for (size_t v = 0; v < kVectors; ++v) words[v] = block.words(v, group, quad);
    QKERN_UNROLL
    for (size_t i = 0; i < kQuadDepth; ++i) {
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        F32 weights = Reader::values(words[v], quad, i);
        if constexpr (Scheme::kHasMinimum) {
          weights = multiply_add(weights, block.scales(v, span), block.minima(v, span));
        }
        QKERN_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
          F32& sum = sums[(quad * kQuadDepth + i) % kChains][r][v];
          sum = multiply_add(weights, splat(a[r * kGroupDepth + quad * kQuadDepth + i]), sum);
        }
      }
    }
  }

  /// Moves the sums to the job's, times the scales of `span` if they still lack them.
  template <size_t kChains, size_t kRows>
  QKERN_INLINE static void flush(F32 (&sums)[kChains][kRows][kVectors], const Reader& block,
                                 size_t span, float* out) noexcept {
    QKERN_UNROLL
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      const size_t r = i / kVectors, v = i % kVectors;
      F32 sum = sums[0][r][v];
      QKERN_UNROLL
      for (size_t chain = 1; chain < kChains; ++chain) sum = sum + sums[chain][r][v];
      float* const to = out + r * kPatchColumns + v * kLanes;
      store(to, kScalesSums ? multiply_add(sum, block.scales(v, span), load(to)) : sum + load(to));
    }
    QKERN_UNROLL
    for (auto& chain : sums) clear(chain);
  }

  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& given) noexcept {
    const TileJob job = given;  // a copy, which the stores cannot alias
    const auto* a = reinterpret_cast<const float*>(job.activations);
    auto* const out = static_cast<float*>(job.sums);
    Prefetcher<1, Reader::kFetches> fetcher(job);
    start_sums<kRows, 1>(job);
    Sums<kRows> sums;
    QKERN_UNROLL
    for (auto& chain : sums) clear(chain);
    for (size_t done = 0; done < job.depth / kGroupDepth; ++done, a += kRows * kGroupDepth) {
      Reader block(PanelCursor{job.weights + done / Reader::kGroups * Reader::kBytes});
      const size_t group = done % Reader::kGroups;
      block.template enter<kVectors>(group);
      QKERN_UNROLL
      for (size_t quad = 0; quad < kGroupQuads; ++quad) {
        fetcher.fetch_for(quad);
        multiply_quad(sums, block, group, quad, a);
        if (kScalesSums && (quad + 1) % Scheme::kQuads == 0) {
          flush(sums, block, group * Scheme::kSpans + quad / Scheme::kQuads, out);
        }
      }
    }
    if constexpr (!kScalesSums) flush(sums, Reader(PanelCursor{job.weights}), 0, out);
  }
};
