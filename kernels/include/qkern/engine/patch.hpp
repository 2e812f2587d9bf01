// One thread's walk through one patch of outputs.
//
// A patch is done in *sweeps* along k, each with as many activations as stay in L2. In a sweep, a
// *strip* of weights stays in L1 while each tile of rows goes by. The order of an output's sum
// depends on the kernel and the depth alone.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "qkern/base/kernel.hpp"
#include "qkern/engine/parallel.hpp"
#include "qkern/engine/strip_shape.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

inline constexpr size_t kMostPatchRows = 256;
inline constexpr size_t kL2ActivationBytes = size_t{192} << 10;

/// Rows of activations, cut into one kernel's tiles and in its form.
template <class Input>
struct PreparedRows {
  const Kernel<Input>* kernel;
  size_t row_bytes;
  std::byte* data;
  size_t rows;
  size_t tiles;

  /// Rows are shared out evenly, so that no tile is left too short to keep the multipliers busy.
  [[nodiscard]] size_t tile_start(size_t tile) const noexcept {
    if (kernel->row_multiple == 1) return part_start(tile, tiles, rows);
    const size_t units = divide_up(rows, kernel->row_multiple);
    return std::min(rows, part_start(tile, tiles, units) * kernel->row_multiple);
  }

  void prepare(const Rows<Input>& from, size_t tile) const noexcept {
    const size_t row = tile_start(tile);
    kernel->prepare(from.part(row, tile_start(tile + 1) - row), data + row * row_bytes);
  }
};

/// The prepared activations of one row that go with one strip.
template <class Input>
size_t strip_row_bytes(const Kernel<Input>& kernel) noexcept {
  return kernel.depth / kernel.piece_depth * kernel.piece_bytes;
}

template <class Input>
struct Patch {
  using Sum = SumOf<Input>;

  const Kernel<Input>& kernel;
  Finish<Sum> finish;
  const Panels& weights;
  const std::byte* next_weights;  ///< to prefetch at the end of these
  const PreparedRows<Input>& prepared;
  Destination<Sum> to;
  size_t first_output_row;     ///< of the first of the prepared rows
  const size_t* output_picks;  ///< if set, row i goes to row output_picks[i] of `to`
  size_t first_tile;
  size_t end_tile;
  size_t first_column;
  size_t end_column;
  std::byte* expanded;
  Sum* sums;
  ReadOrder order;

  void multiply() const noexcept {
    if (kernel.enter == nullptr) return walk();
    SavedState saved;
    kernel.enter(divide_up(prepared.rows, prepared.tiles), saved);
    walk();
    kernel.leave(saved);
  }

 private:
  /// Worked out once, since each strip visits every tile.
  struct TilePlan {
    Tile run;
    const std::byte* activations;
    size_t piece_bytes;
    size_t row;
    size_t rows;
    Sum* sums;
  };

  [[gnu::noinline]] void walk() const noexcept {
    const StripShape strip = strip_shape(kernel, depth(), order);
    const size_t first_row = prepared.tile_start(first_tile);
    const size_t count = end_tile - first_tile;
    TilePlan plans[kMostPatchRows];  // a tile may be a single row
    size_t row = first_row;
    for (size_t i = 0; i < count; ++i) {
      const size_t rows = prepared.tile_start(first_tile + i + 1) - row;
      plans[i] = {.run = kernel.tiles[rows - 1],
                  .activations = prepared.data + row * prepared.row_bytes,
                  .piece_bytes = round_up(rows, kernel.row_multiple) * kernel.piece_bytes,
                  .row = row,
                  .rows = rows,
                  .sums = sums + (row - first_row) * kPatchColumns};
      row += rows;
    }
    if (depth() == 0) {
      std::memset(sums, 0, (row - first_row) * kPatchColumns * sizeof(Sum));
      for (size_t i = 0; i < count; ++i) finish_tile(plans[i]);
    }

    // With few rows a sweep is the whole depth, and each panel is read in one straight line.
    const size_t strips = kL2ActivationBytes / ((row - first_row) * strip_row_bytes(kernel));
    const size_t sweep = strip.depth * std::max(strips, size_t{1});
    TileJob job;
    job.panel_stride = kernel.expand != nullptr ? kernel.expanded_panel_bytes : weights.stride;
    job.prefetch_stride = weights.stride;
    const bool fetches = order != ReadOrder::one_bare_stream;
    job.prefetch_bytes = fetches ? divide_up(weights.group_bytes, count) : 0;
    for (size_t first = 0; first < depth(); first += sweep) {
      const size_t end = std::min(first + sweep, depth());
      for (size_t column = first_column; column < end_column; column += strip.columns) {
        job.panels = divide_up(std::min(strip.columns, end_column - column), kPanelRows);
        for (size_t k = first; k < end; k += strip.depth) {
          job.depth = std::min(strip.depth, depth() - k);
          job.prefetch = fetches ? strip_after(column, strip.columns, k + strip.depth, first, end)
                                 : prepared.data;
          const bool last = k + job.depth == depth() && column + strip.columns >= end_column;
          multiply_strip({plans, count}, column, k, last, job);
        }
      }
    }
  }

  [[nodiscard]] size_t depth() const noexcept { return round_up(weights.cols, kGroupDepth); }

  /// The weights that come after the strip at `column` that ends at `k`, in a sweep from `first` to
  /// `end`.
  [[nodiscard]] const std::byte* strip_after(size_t column, size_t width, size_t k, size_t first,
                                             size_t end) const noexcept {
    if (k < end) return weights.block(column, k);
    if (column + width < end_column) return weights.block(column + width, first);
    if (end < depth()) return weights.block(first_column, end);
    return end_column < weights.rows ? weights.block(end_column, 0) : next_weights;
  }

  [[nodiscard]] const void* first_sums(size_t column) const noexcept {
    alignas(kCacheLine) static constexpr uint32_t kZeros[kPatchColumns] = {};
    return kernel.pair_terms != nullptr ? weights.pair_terms + column : kZeros;
  }

  [[gnu::always_inline]] void multiply_strip(std::span<const TilePlan> plans, size_t column,
                                             size_t k, bool last, TileJob& job) const noexcept {
    job.first_sums = k == 0 ? first_sums(column) : nullptr;
    job.weights = kernel.expand != nullptr ? expanded : weights.block(column, k);
    for (size_t panel = 0; kernel.expand != nullptr && panel < job.panels; ++panel) {
      kernel.expand(weights.block(column + panel * kPanelRows, 0), k, job.depth,
                    expanded + panel * kernel.expanded_panel_bytes);
    }
    const size_t piece = k >> std::countr_zero(kernel.piece_depth);
    for (const TilePlan& plan : plans) {
      job.activations = plan.activations + piece * plan.piece_bytes;
      job.next_activations = job.activations + plan.rows * prepared.row_bytes;
      job.sums = plan.sums + (column - first_column);
      if (last) prefetch_output(plan);
      plan.run(job);
      job.prefetch += job.depth / kGroupDepth * job.prefetch_bytes;
      // A few rows at a time, so that the output's stores drain while the next tile multiplies.
      if (last) finish_tile(plan);
    }
  }

  [[nodiscard]] size_t output_row(size_t prepared_row) const noexcept {
    const size_t row = first_output_row + prepared_row;
    return output_picks != nullptr ? output_picks[row] : row;
  }

  // Inlined by force, or GCC takes it for a function without effects and drops the call.
  [[gnu::always_inline]] void prefetch_output(const TilePlan& plan) const noexcept {
    for (size_t row = plan.row; row < plan.row + plan.rows; ++row) {
      const Sum* out = to.out + output_row(row) * to.stride;
      for (size_t j = first_column; j < end_column; j += kCacheLine / sizeof(Sum)) {
        __builtin_prefetch(out + j, 1);
      }
    }
  }

  [[nodiscard]] const float* activation_scales(const TilePlan& plan) const noexcept {
    if (!kernel.scales_rows) return nullptr;
    const size_t pieces = divide_up(depth(), kernel.piece_depth);
    return reinterpret_cast<const float*>(plan.activations + pieces * plan.piece_bytes);
  }

  void finish_tile(const TilePlan& plan) const noexcept {
    const float* const row_scales = activation_scales(plan);
    const size_t together = output_picks != nullptr ? 1 : plan.rows;
    for (size_t row = 0; row < plan.rows; row += together) {
      finish({.sums = plan.sums + row * kPatchColumns,
              .rows = together,
              .columns = end_column - first_column,
              .depth = weights.cols,
              .scales = weights.scales != nullptr ? weights.scales + first_column : nullptr,
              .to = to.from(output_row(plan.row + row), first_column),
              .activation_scales = row_scales != nullptr ? row_scales + row : nullptr});
    }
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
