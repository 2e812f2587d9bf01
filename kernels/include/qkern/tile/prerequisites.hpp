// What the .inl files in this folder need that has no vectors in it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "qkern/format/floats.hpp"
#include "qkern/format/packing.hpp"
#include "qkern/format/row_int8.hpp"
#include "qkern/isa/shared/tier.hpp"
#include "qkern/reference/float_product.hpp"
#include "qkern/reference/norm.hpp"
#include "qkern/reference/qgemm.hpp"
#include "qkern/reference/quantize.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// What a format asks of a Dot.
template <Quantized F>
using OperandsOf =
    Operands<kHighestValue<F> + F::Values::kOffset, F::Values::kOffset, F::Scales::kSpan>;

/// How spans' products enter a sum. Once expanded, formats that agree on this share their tiles.
template <size_t Span, bool HasScale, bool HasMinimum>
struct ScaleScheme {
  static constexpr size_t kSpan = Span;
  static constexpr size_t kSpans = kGroupDepth / Span;  ///< of a group
  static constexpr size_t kQuads = Span / kQuadDepth;   ///< of a span
  static constexpr bool kHasScale = HasScale;
  static constexpr bool kHasMinimum = HasMinimum;
};

template <Quantized F>
using SchemeOf = ScaleScheme<F::Scales::kSpan, !RowScaled<F>, F::Scales::kHasMinimum>;

/// Tiles::run for each height that occurs when `from_rows` rows or more are shared out evenly,
/// rounded up to a multiple of kMultiple.
template <class Tiles, TileShape kShape, size_t kMultiple = 1>
constexpr std::array<Tile, kMostTileRows> tiles_of() noexcept {
  constexpr size_t kShortest = [] {
    size_t shortest = kShape.rows;
    for (size_t m = kShape.from_rows; m < kShape.from_rows + kShape.rows; ++m) {
      shortest = std::min(shortest, m / divide_up(m, kShape.rows));
    }
    return kMultiple == 1 ? shortest : 1;
  }();
  std::array<Tile, kMostTileRows> tiles{};
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    ((tiles[kShortest + kIndex - 1] =
          &Tiles::template run<round_up(kShortest + kIndex, kMultiple)>),
     ...);
  }
  (std::make_index_sequence<kShape.rows - kShortest + 1>{});
  return tiles;
}

/// A kernel of `Tiles`, which also give the size of their activations' pieces.
template <class Input, class Tiles, TileShape kShape, size_t kRowMultiple = 1>
constexpr Kernel<Input> kernel_of(Isa isa, Activations activations,
                                  void (*prepare)(const Rows<Input>&, std::byte*)) noexcept {
  return {.isa = isa,
          .activations = activations,
          .from_rows = kShape.from_rows,
          .rows = kShape.rows,
          .columns = kShape.panels * kPanelRows,

          .depth = kShape.depth,
          .piece_depth = Tiles::kPieceDepth,
          .piece_bytes = Tiles::kPieceBytes,
          .row_multiple = kRowMultiple,
          .prepare = prepare,
          .tiles = tiles_of<Tiles, kShape, kRowMultiple>()};
}

/// The part of a job for one of its panels.
inline TileJob one_panel_of(TileJob job, size_t panel) noexcept {
  job.weights += panel * job.panel_stride;
  job.prefetch += panel * job.prefetch_stride;
  job.panels = 1;
  job.sums = static_cast<std::byte*>(job.sums) + panel * kLineBytes;
  if (job.first_sums != nullptr) {
    job.first_sums = static_cast<const std::byte*>(job.first_sums) + panel * kLineBytes;
  }
  return job;
}

/// `Wide` tiles of kPanels panels, unless they would waste half their work or more.
template <class Wide, class Narrow, size_t kPanels>
struct WideOrNarrow : Wide {
  template <size_t kRows>
  static void run(const TileJob& job) noexcept {
    if (2 * job.panels > kPanels) return Wide::template run<kRows>(job);
    for (size_t panel = 0; panel < job.panels; ++panel) {
      Narrow::template run<kRows>(one_panel_of(job, panel));
    }
  }
};

template <size_t kPanels, class Wide, class Narrow>
using TilesOf = std::conditional_t<(kPanels > 2), WideOrNarrow<Wide, Narrow, kPanels>, Wide>;

/// Keeps an address in a register of its own. GCC would otherwise compute several in one vector, or
/// hoist every sum that it can and spill them.
template <class T>
[[gnu::always_inline]] inline T in_register(T value) noexcept {
  asm("" : "+r"(value));
  return value;
}

/// The same place in each of a tile's panels. It is no array, which GCC would keep on the stack.
struct PanelCursor {
  const std::byte* first;
  const std::byte* second = nullptr;
  const std::byte* third = nullptr;
  const std::byte* fourth = nullptr;

  /// The start of a job's strip.
  [[gnu::always_inline]] static PanelCursor of(const TileJob& job) noexcept {
    const size_t last = job.panels - 1;
    return {job.weights, job.weights + std::min<size_t>(1, last) * job.panel_stride,
            job.weights + std::min<size_t>(2, last) * job.panel_stride,
            job.weights + std::min<size_t>(3, last) * job.panel_stride};
  }

  [[nodiscard, gnu::always_inline]] const std::byte* operator[](size_t panel) const noexcept {
    return panel == 0 ? first : panel == 1 ? second : panel == 2 ? third : fourth;
  }

  [[gnu::always_inline]] void advance(size_t bytes) noexcept {
    first = in_register(first + bytes);
    second = in_register(second + bytes);
    third = in_register(third + bytes);
    fourth = in_register(fourth + bytes);
  }
};

/// Fetches a tile's share of the next weights in kFetches even steps a group, so that memory is
/// never idle and never flooded.
template <size_t kPanels, size_t kFetches>
class Prefetcher {
 public:
  [[gnu::always_inline]] explicit Prefetcher(const TileJob& job) noexcept
      : next_(job.prefetch), step_(divide_up(job.prefetch_bytes, std::max(kFetches, size_t{1}))) {
    QKERN_UNROLL
    for (size_t p = 1; p < kPanels; ++p) offsets_[p] = in_register(p * job.prefetch_stride);
  }

  [[gnu::always_inline]] void fetch() noexcept {
    QKERN_UNROLL
    for (const size_t offset : offsets_) __builtin_prefetch(next_ + offset);
    next_ = in_register(next_ + step_);
  }

  /// The fetches that fall to one quad of a group.
  [[gnu::always_inline]] void fetch_for(size_t quad) noexcept {
    const size_t count = fetches_before(quad + 1) - fetches_before(quad);
    QKERN_UNROLL
    for (size_t i = 0; i < count; ++i) fetch();
  }

 private:
  static constexpr size_t fetches_before(size_t quad) noexcept {
    return divide_up(quad * kFetches, kGroupQuads);
  }

  const std::byte* next_;
  size_t step_;
  size_t offsets_[kPanels] = {};
};

/// One row's group of activations, as a scaled tile reads it.
template <size_t kQuadBytes, size_t kSpans>
struct PreparedGroup {
  struct Span {
    DotTerms terms;
    float scaled_total;  ///< what each minimum is multiplied by
  };

  int8_t quads[kGroupQuads][kQuadBytes];
  float scale;
  Span spans[kSpans];
};

/// `count` values, then zeros up to kSize, so that a tail can go through a whole-vector loop.
template <class T, size_t kSize>
struct Padded {
  Padded(const T* from, size_t count) noexcept { std::memcpy(values, from, count * sizeof(T)); }
  T values[kSize] = {};
};

}  // namespace qkern::detail::inline QKERN_FLAGS
