// What the .inl files in this folder need that has no vectors in it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "qkern/format/codebook_packing.hpp"
#include "qkern/format/floats.hpp"
#include "qkern/format/packing.hpp"
#include "qkern/format/row_int8.hpp"
#include "qkern/format/ternary.hpp"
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

/// The same once its sub-scales are folded into its values.
template <Foldable F>
using FoldedOperandsOf = Operands<kFoldedRange<F>.highest - kFoldedRange<F>.lowest,
                                  -kFoldedRange<F>.lowest, kGroupDepth>;

/// What is done with the whole-number product of a span.
enum class Scaling {
  none,         ///< it is added to an int32 sum
  activations,  ///< times the activations' scale, it is added to an f32 sum
  both,         ///< the same, times the weights' scale first
  joined        ///< a group's two, times their sub-scales, are added up; then as for `both`
};

/// How a group's products enter a sum. Once expanded, formats that agree on this share their tiles.
template <Scaling How, size_t Span, size_t Minima>
struct ScaleScheme {
  static constexpr Scaling kScaling = How;
  static constexpr size_t kSpan = Span;
  static constexpr size_t kQuads = Span / kQuadDepth;  ///< of a span
  static constexpr bool kJoins = How == Scaling::joined;
  static constexpr bool kHasScale = How == Scaling::both || kJoins;
  static constexpr bool kHasMinimum = Minima != 0;

  // Of a group. A term is what is scaled at once, and its minima follow it.
  static constexpr size_t kSpans = kGroupDepth / Span;
  static constexpr size_t kTerms = kJoins ? 1 : kSpans;
  static constexpr size_t kMinima = Minima;
  static constexpr size_t kTermMinima = Minima / kTerms;
};

template <Quantized F>
using SchemeOf =
    ScaleScheme<RowScaled<F>  ? Scaling::activations
                : Foldable<F> ? Scaling::joined
                              : Scaling::both,
                F::Scales::kSpan, F::Scales::kHasMinimum ? kGroupDepth / F::Scales::kSpan : 0>;

template <Foldable F>
using FoldedSchemeOf = ScaleScheme<Scaling::both, kGroupDepth, SchemeOf<F>::kMinima>;

using WholeScheme = ScaleScheme<Scaling::none, kGroupDepth, 0>;

/// The operands and the scheme of a format's expanded strip, on a tier whose Dot for it is `Dot`.
template <Quantized F, class Dot>
struct Expansion {
  using Operands = OperandsOf<F>;
  using Scheme = SchemeOf<F>;
};

template <Quantized F, class Dot>
requires Foldable<F> && MultipliesBytes<Dot>
struct Expansion<F, Dot> {
  using Operands = FoldedOperandsOf<F>;
  using Scheme = FoldedSchemeOf<F>;
};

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
  return {{.isa = isa,
           .activations = activations,
           .from_rows = kShape.from_rows,
           .rows = kShape.rows,
           .columns = kShape.panels * kPanelRows,
           .depth = kShape.depth,
           .piece_depth = Tiles::kPieceDepth,
           .piece_bytes = Tiles::kPieceBytes,
           .row_multiple = kRowMultiple,
           .tiles = tiles_of<Tiles, kShape, kRowMultiple>()},
          prepare};
}

/// The part of a job for up to `count` of its panels, from `panel`.
inline TileJob panels_of(TileJob job, size_t panel, size_t count) noexcept {
  job.weights += panel * job.panel_stride;
  job.prefetch += panel * job.prefetch_stride;
  job.panels = std::min(count, job.panels - panel);
  job.sums = static_cast<std::byte*>(job.sums) + panel * kLineBytes;
  if (job.first_sums != nullptr) {
    job.first_sums = static_cast<const std::byte*>(job.first_sums) + panel * kLineBytes;
  }
  return job;
}

/// The tiles of a shape of four panels, from a `Family::Tile<panels>`. They take two at a time for
/// more rows than four leave registers for, and one if four would waste half their work or more.
template <class Family, size_t kWideRows>
struct WideTiles : Family::template Tile<4> {
  template <size_t kRows>
  static void run(const TileJob& job) noexcept {
    if constexpr (kRows > kWideRows) {
      run_in_parts<kRows, 2>(job);
    } else if (job.panels > 2) {
      Family::template Tile<4>::template run<kRows>(job);
    } else {
      run_in_parts<kRows, 1>(job);
    }
  }

 private:
  template <size_t kRows, size_t kPanels>
  static void run_in_parts(const TileJob& job) noexcept {
    for (size_t panel = 0; panel < job.panels; panel += kPanels) {
      Family::template Tile<kPanels>::template run<kRows>(panels_of(job, panel, kPanels));
    }
  }
};

template <class Family, size_t kPanels, size_t kWideRows>
using TilesOf = std::conditional_t<kPanels == 4, WideTiles<Family, kWideRows>,
                                   typename Family::template Tile<kPanels>>;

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
template <size_t kPanels, size_t kFetches, FetchTo kTo = FetchTo::l1>
class Prefetcher {
 public:
  [[gnu::always_inline]] explicit Prefetcher(const TileJob& job) noexcept
      : next_(job.prefetch), step_(divide_up(job.prefetch_bytes, std::max(kFetches, size_t{1}))) {
    QKERN_UNROLL
    for (size_t p = 1; p < kPanels; ++p) offsets_[p] = in_register(p * job.prefetch_stride);
  }

  [[gnu::always_inline]] void fetch() noexcept {
    QKERN_UNROLL
    for (const size_t offset : offsets_)
      __builtin_prefetch(next_ + offset, 0, static_cast<int>(kTo));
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
template <size_t kQuadBytes, size_t kSpans, size_t kMinima>
struct PreparedGroup {
  int8_t quads[kGroupQuads][kQuadBytes];
  DotTerms terms[kSpans];
  /// The group's scale, and then what each minimum is multiplied by.
  float factors[1 + kMinima];
};

/// `count` values, then zeros up to kSize, so that a tail can go through a whole-vector loop.
template <class T, size_t kSize>
struct Padded {
  Padded(const T* from, size_t count) noexcept { std::memcpy(values, from, count * sizeof(T)); }
  T values[kSize] = {};
};

}  // namespace qkern::detail::inline QKERN_FLAGS
