// Tiles for a tier whose MatrixDot multiplies two rows by two quads at once. They take half a panel
// at a time, and give the bits that the other tiles do.

/// The same piece of two rows, 8 values of each in turn.
template <size_t kDepth, size_t kSpans, size_t kMinima = 0>
struct RowPair {
  int8_t steps[kDepth / 8][2][8];
  int32_t starts[kSpans][2];
  float factors[2][1 + kMinima];  ///< as in a PreparedGroup

  void interleave(size_t row, const int8_t* values, size_t count) noexcept {
    for (size_t i = 0; i < count; i += 8) std::memcpy(steps[i / 8][row], values + i, 8);
  }
};

inline constexpr size_t kHalfVectors = kPanelVectors / 2;

/// The dot stage for `steps` steps of 8 values from `first_step`. `quad(v, index)` gives weights.
template <size_t kPairs, class Pair, class Quad, class Fetcher>
QKERN_INLINE void multiply_pairs(MatrixSums (&sums)[kPairs][kHalfVectors], const Pair* pairs,
                                 size_t span, size_t first_step, size_t steps, const Quad& quad,
                                 Fetcher& fetcher) noexcept {
  QKERN_UNROLL
  for (size_t i = 0; i < kPairs * kHalfVectors; ++i) {
    sums[i / kHalfVectors][i % kHalfVectors] =
        MatrixDot::start(pairs[i / kHalfVectors].starts[span]);
  }
  QKERN_UNROLL_BY(1)
  for (size_t step = first_step; step < first_step + steps; ++step) {
    fetcher.fetch();
    MatrixSums columns[kHalfVectors];
    QKERN_UNROLL
    for (size_t v = 0; v < kHalfVectors; ++v) {
      columns[v] = MatrixDot::columns(quad(v, 2 * step), quad(v, 2 * step + 1));
    }
    QKERN_UNROLL
    for (size_t p = 0; p < kPairs; ++p) {
      forget_loads();
      const auto values = load_as<I32>(pairs[p].steps[step]);
      QKERN_UNROLL
      for (size_t v = 0; v < kHalfVectors; ++v)
        MatrixDot::accumulate(sums[p][v], columns[v], values);
    }
  }
}

template <class Halves>
struct MatrixTile : Halves {
  static constexpr size_t kPieceBytes = sizeof(typename Halves::Pair) / 2;

  template <size_t kRows>
  static void run(const TileJob& job) noexcept {
    start_sums<kRows, 1>(job);
    Halves::template run_half<kRows / 2>(job, 0);
    Halves::template run_half<kRows / 2>(job, kHalfVectors);
  }
};

template <class Scheme>
struct ScaledHalves {
  using Pair = RowPair<kGroupDepth, Scheme::kSpans, Scheme::kMinima>;
  using Stage = ScaleStage<MatrixDot, Scheme>;
  using Strip = ExpandedStrip<MatrixDot, Scheme>;
  static constexpr size_t kPieceDepth = kGroupDepth;

  template <class Operands>
  static void prepare(const Rows<float>& rows, std::byte* out) noexcept {
    const size_t pairs = divide_up(rows.count, 2);
    for (size_t row = 0; row < 2 * pairs; ++row) {
      // An odd row's partner repeats it.
      for_each_group(rows.row(std::min(row, rows.count - 1)), [&](const QuantizedGroup& group,
                                                                  size_t index) {
        Pair& pair = reinterpret_cast<Pair*>(out)[index * pairs + row / 2];
        typename GroupWriter<MatrixDot, Operands, Scheme::kMinima>::Group alone;
        GroupWriter<MatrixDot, Operands, Scheme::kMinima>::write(group.values, group.scale, alone);
        std::memcpy(pair.factors[row % 2], alone.factors, sizeof alone.factors);
        for (size_t span = 0; span < Scheme::kSpans; ++span) {
          pair.starts[span][row % 2] = alone.terms[span].start;
        }
        pair.interleave(row % 2, group.values, kGroupDepth);
      });
    }
  }

  template <size_t kPairs>
  [[gnu::noinline]] static void run_half(const TileJob& job, size_t first_vector) noexcept {
    const auto* pairs = reinterpret_cast<const Pair*>(job.activations);
    float* const out = static_cast<float*>(job.sums) + first_vector * kLanes;
    Prefetcher<1, kGroupDepth / 8> fetcher(job);
    for (size_t i = 0; i < job.depth / Scheme::kSpan; ++i) {
      const size_t group = i / Scheme::kSpans, span = i % Scheme::kSpans;
      const Pair* const rows = pairs + group * kPairs;
      const Strip strip(
          PanelCursor{job.weights + group * Strip::kBytes + first_vector * sizeof(I32)});
      const auto quad = [&](size_t v, size_t index) { return strip.weights(v, 0, index); };
      MatrixSums sums[kPairs][kHalfVectors];
      multiply_pairs(sums, rows, span, span * Scheme::kQuads / 2, Scheme::kQuads / 2, quad,
                     fetcher);
      QKERN_UNROLL
      for (size_t v = 0; v < kHalfVectors; ++v) {
        const auto columns = Stage::Columns::of(strip, v, span);
        QKERN_UNROLL
        for (size_t r = 0; r < 2 * kPairs; ++r) {
          const auto row = Stage::Row::of(rows[r / 2].factors[r % 2], span);
          float* const to = out + r * kPatchColumns + v * kLanes;
          store(to, Stage::add(load(to), MatrixDot::total(sums[r / 2][v], r % 2), columns, row));
        }
      }
    }
  }
};

struct ExactHalves {
  static constexpr size_t kPieceDepth = kExactMatrixShape.depth;
  using Pair = RowPair<kPieceDepth, 1>;

  static void prepare(const Rows<int8_t>& rows, std::byte* out) noexcept {
    const size_t pairs = divide_up(rows.count, 2);
    for (size_t row = 0; row < 2 * pairs; ++row) {
      const int8_t* values = rows.row(std::min(row, rows.count - 1)).values;
      Pair* pair = reinterpret_cast<Pair*>(out) + row / 2;
      for (size_t i = 0; i < rows.depth; i += kPieceDepth, pair += pairs) {
        const size_t count = std::min(kPieceDepth, rows.depth - i);
        const Padded<int8_t, kPieceDepth> piece(values + i, count);
        const size_t padded = round_up(count, kGroupDepth);
        int8_t plain[kPieceDepth];
        pair->starts[0][row % 2] =
            MatrixDot::arrange<ExactOperands8>(piece.values, padded, plain).terms.start;
        pair->interleave(row % 2, plain, padded);
      }
    }
  }

  template <size_t kPairs>
  [[gnu::noinline]] static void run_half(const TileJob& job, size_t first_vector) noexcept {
    const std::byte* const words = job.weights + first_vector * sizeof(I32);
    const auto quad = [words](size_t v, size_t index) {
      return load(words + index * kLineBytes + v * sizeof(I32));
    };
    Prefetcher<1, kGroupDepth / 8> fetcher(job);
    MatrixSums sums[kPairs][kHalfVectors];
    multiply_pairs(sums, reinterpret_cast<const Pair*>(job.activations), 0, 0, job.depth / 8, quad,
                   fetcher);
    int32_t* const first = static_cast<int32_t*>(job.sums) + first_vector * kLanes;
    QKERN_UNROLL
    for (size_t i = 0; i < 2 * kPairs * kHalfVectors; ++i) {
      const size_t r = i / kHalfVectors, v = i % kHalfVectors;
      int32_t* const out = first + r * kPatchColumns + v * kLanes;
      store(out, wrapping_add(load(out), MatrixDot::total(sums[r / 2][v], r % 2)));
    }
  }
};

/// The kernels of `Base`, the tier that this one extends, with matrix tiles for many rows.
template <class Base>
struct WithMatrixTiles : Base {
  template <Quantized F>
  static constexpr KernelSet<float> int8() noexcept {
    using Expanded = Expansion<F, MatrixDot>;
    using Halves = ScaledHalves<typename Expanded::Scheme>;
    Kernel<float> kernel = kernel_of<float, MatrixTile<Halves>, kScaledMatrixShape, 2>(
        kIsa, Activations::int8, Halves::template prepare<typename Expanded::Operands>);
    kernel.expand = Halves::Strip::template expand<F>;
    kernel.expanded_panel_bytes = kScaledMatrixShape.depth / kGroupDepth * Halves::Strip::kBytes;
    KernelSet<float> kernels = Base::template int8<F>();
    kernels.many_rows = kernel;
    return kernels;
  }

  static constexpr ExactProductKernels exact() noexcept {
    ExactProductKernels kernels = Base::exact();
    kernels.packed.few_rows = kernels.packed.many_rows =
        kernel_of<int8_t, MatrixTile<ExactHalves>, kExactMatrixShape, 2>(kIsa, Activations::int8,
                                                                         ExactHalves::prepare);
    return kernels;
  }
};
