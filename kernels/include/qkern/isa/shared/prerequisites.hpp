// What the .inl files in this folder need from outside a tier.
//
// A target attribute cannot be a template argument, so each tier includes those files inside its
// own namespace, with QKERN_TARGET defined, after declaring its vectors:
//
//   kLanes; F32 and I32 with their operators; F64, which has half the lanes
//   splat, load, store, as_bits, as_floats, to_floats, truncate, multiply_add, min, max
//   settle, sum_lanes, max_lane; for dot tiles, also pin and wrapping_add
//   load_halves, load_bytes, store_bytes, load_pairs, store_pairs
//   load_doubles, round_away, low_words
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "qkern/detail/kernel.hpp"
#include "qkern/reference/float_product.hpp"
#include "qkern/reference/norm.hpp"
#include "qkern/reference/qgemm.hpp"
#include "qkern/reference/quantize.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

// Adding these and truncating rounds half away from zero; 0.5 itself would round 0.49999997 up.
inline constexpr float kUnderHalfFloat = 0x1.fffffep-2F;
inline constexpr double kUnderHalfDouble = 0x1.fffffffffffffp-2;

/// Tiles::run<1> to Tiles::run<kRows>.
template <class Tiles, size_t kRows>
constexpr std::array<Tile, kMostTileRows> tiles_up_to() noexcept {
  return []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array<Tile, kMostTileRows>{&Tiles::template run<kIndex + 1>...};
  }
  (std::make_index_sequence<kRows>{});
}

/// The start of each of a tile's panels.
template <size_t kPanels>
[[gnu::always_inline]] inline void find_panels(const TileJob& job,
                                               const std::byte* (&panels)[kPanels]) noexcept {
  QKERN_UNROLL
  for (size_t p = 0; p < kPanels; ++p) {
    panels[p] = job.weights + std::min(p, job.panels - 1) * job.panel_stride;
  }
}

/// Fetches a tile's share of the next weights in kFetches even steps a block, so that memory is
/// never idle and never flooded.
template <size_t kPanels, size_t kFetches>
class Prefetcher {
 public:
  explicit Prefetcher(const TileJob& job) noexcept
      : next_(job.prefetch),
        stride_(job.panel_stride),
        step_(divide_up(job.prefetch_bytes, kFetches)) {}

  [[gnu::always_inline]] void fetch() noexcept {
    QKERN_UNROLL
    for (size_t p = 0; p < kPanels; ++p) __builtin_prefetch(next_ + p * stride_);
    next_ += step_;
  }

 private:
  const std::byte* next_;
  size_t stride_;
  size_t step_;
};

/// One fetch for each line that a tile loads, and one for a block's scales.
template <class Format>
using LinePrefetcher = Prefetcher<1, divide_up(Format::kBlockBytes, kLineBytes)>;

/// Keeps the compiler from loading early or holding on to what it loaded. In a tile that fills the
/// registers, a second load is free and a spill is not.
[[gnu::always_inline]] inline void forget_loads() noexcept {
  asm volatile("" ::: "memory");
}

/// `count` values, then zeros up to kSize, so that a tail can go through a whole-vector loop.
template <class T, size_t kSize>
struct Padded {
  Padded(const T* from, size_t count) noexcept { std::memcpy(values, from, count * sizeof(T)); }
  T values[kSize] = {};
};

}  // namespace qkern::detail::inline QKERN_FLAGS
