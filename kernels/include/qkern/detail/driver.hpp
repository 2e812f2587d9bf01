// Cache blocking and threads for every packed product.
//
// A *pass* prepares as many activation rows as fit its scratch. Its outputs are cut into *blocks*,
// which threads take in turn. A block is done in *sweeps* along k, each with as many activations as
// stay in L2. In a sweep, a *strip* of weights as wide as a tile and one kernel depth long stays in
// L1 while each tile of rows goes by.
// The order of each output's sum depends on the kernel alone, so threads never change a bit.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "qkern/detail/buffer.hpp"
#include "qkern/detail/kernel.hpp"
#include "qkern/detail/parallel.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

inline constexpr size_t kPassBytes = size_t{4} << 20;
inline constexpr size_t kBlockRows = 256;
inline constexpr size_t kL2ActivationBytes = size_t{192} << 10;

/// out[m, n] = a[m, k] * weights^T, scaled; Sum is float or int32.
template <class Input, class Sum>
struct Product {
  const Input* a;
  size_t m;
  float a_scale;
  const int32_t* bias;
  Sum* out;
  size_t out_stride;
};

inline size_t product_threads(int requested, size_t m, size_t n, size_t k) noexcept {
  constexpr size_t kMultipliesPerThread = size_t{4} << 20;  // some tens of microseconds
  constexpr size_t kRowsToReadWeights = 3;  // reading the weights costs about as much
  return threads_for(requested, n * k / divide_up(kMultipliesPerThread, m + kRowsToReadWeights));
}

template <class Format, class Input, class Sum>
class Driver {
 public:
  using Finish = void (*)(const FinishJob<Sum>&);

  Driver(const KernelSet<Input>& kernels, Finish finish, const Panels<Format>& weights,
         const Product<Input, Sum>& product) noexcept
      : kernel_(kernels.for_rows(product.m)),
        finish_(finish),
        weights_(weights),
        product_(product),
        depth_(round_up(weights.cols, kBlockDepth)),
        row_bytes_(divide_up(depth_, kernel_.group_depth) * kernel_.group_bytes) {}

  void run(int requested_threads) {
    const size_t m = product_.m;
    if (m == 0 || weights_.rows == 0) return;
    const size_t threads = product_threads(requested_threads, m, weights_.rows, depth_);

    const size_t rows_that_fit = kPassBytes / std::max(row_bytes_, kCacheLine);
    const size_t passes = divide_up(m, std::max(rows_that_fit, size_t{1}));
    const size_t pass_rows = divide_up(m, passes);
    const size_t padded_rows = round_up(pass_rows, kernel_.row_multiple);
    const size_t prepared_bytes = round_up(padded_rows * row_bytes_, kCacheLine);
    const size_t block_rows =
        std::clamp(kL2ActivationBytes / strip_row_bytes(), kernel_.rows, kBlockRows);
    const size_t sums_bytes = std::min(padded_rows, block_rows) * kBlockColumns * sizeof(Sum);
    const size_t thread_bytes = kernel_.expanded_bytes + sums_bytes;
    const ThreadScratch<Scratch::product> scratch(prepared_bytes + threads * thread_bytes);
    prepared_ = scratch.data();

    for (first_row_ = 0; first_row_ < m; first_row_ += rows_) {
      rows_ = std::min(pass_rows, m - first_row_);
      tiles_ = divide_up(rows_, kernel_.rows);
      parallel_for(tiles_, threads, [this](size_t tile, size_t) { prepare(tile); });

      const size_t row_blocks = divide_up(tiles_, block_rows / kernel_.rows);
      const size_t width = block_width(divide_up(threads, row_blocks));
      const size_t column_blocks = divide_up(weights_.rows, width);
      parallel_for(row_blocks * column_blocks, threads, [&](size_t item, size_t thread) {
        const size_t row_block = item / column_blocks;
        const size_t column = item % column_blocks * width;
        std::byte* expanded = prepared_ + prepared_bytes + thread * thread_bytes;
        multiply({.first_tile = row_block * tiles_ / row_blocks,
                  .end_tile = (row_block + 1) * tiles_ / row_blocks,
                  .first_column = column,
                  .end_column = std::min(column + width, weights_.rows),
                  .expanded = expanded,
                  .sums = reinterpret_cast<Sum*>(expanded + kernel_.expanded_bytes)});
      });
    }
  }

 private:
  struct Block {
    size_t first_tile;
    size_t end_tile;
    size_t first_column;
    size_t end_column;
    std::byte* expanded;
    Sum* sums;
  };

  /// The prepared activations of one row that go with one strip.
  [[nodiscard]] size_t strip_row_bytes() const noexcept {
    return kernel_.depth / kernel_.group_depth * kernel_.group_bytes;
  }

  /// Narrow enough that each of `threads` gets a block.
  [[nodiscard]] size_t block_width(size_t threads) const noexcept {
    return std::min(kBlockColumns, round_up(divide_up(weights_.rows, threads), kernel_.columns));
  }

  /// Rows are shared out evenly, so that no tile is left too short to keep the multipliers busy.
  [[nodiscard]] size_t tile_start(size_t tile) const noexcept {
    const size_t units = divide_up(rows_, kernel_.row_multiple);
    return std::min(rows_, tile * units / tiles_ * kernel_.row_multiple);
  }

  void prepare(size_t tile) const noexcept {
    const size_t row = tile_start(tile);
    kernel_.prepare(product_.a + (first_row_ + row) * weights_.cols, tile_start(tile + 1) - row,
                    weights_.cols, prepared_ + row * row_bytes_);
  }

  /// The tiles of a block, worked out once since each strip visits them all.
  struct TilePlan {
    Tile run;
    const std::byte* activations;
    size_t group_bytes;
    size_t row;
    size_t rows;
    Sum* sums;
  };

  void multiply(const Block& block) const noexcept {
    const size_t first_row = tile_start(block.first_tile);
    const size_t tiles = block.end_tile - block.first_tile;
    TilePlan plans[kBlockRows];  // a tile may be a single row
    size_t row = first_row;
    for (size_t i = 0; i < tiles; ++i) {
      const size_t rows = tile_start(block.first_tile + i + 1) - row;
      plans[i] = {.run = kernel_.tiles[rows - 1],
                  .activations = prepared_ + row * row_bytes_,
                  .group_bytes = round_up(rows, kernel_.row_multiple) * kernel_.group_bytes,
                  .row = first_row_ + row,
                  .rows = rows,
                  .sums = block.sums + (row - first_row) * kBlockColumns};
      row += rows;
    }
    if (depth_ == 0) {
      std::memset(block.sums, 0, (row - first_row) * kBlockColumns * sizeof(Sum));
      for (size_t i = 0; i < tiles; ++i) finish(block, plans[i]);
    }

    // With few rows a sweep is the whole depth, and each panel is read in one straight line.
    const size_t strips = kL2ActivationBytes / ((row - first_row) * strip_row_bytes());
    const size_t sweep = kernel_.depth * std::max(strips, size_t{1});
    for (size_t first = 0; first < depth_; first += sweep) {
      const size_t end = std::min(first + sweep, depth_);
      for (size_t column = block.first_column; column < block.end_column;
           column += kernel_.columns) {
        for (size_t k = first; k < end; k += kernel_.depth) {
          multiply_strip(block, {plans, tiles}, column, k,
                         strip_after(block, column, k, first, end));
        }
      }
    }
  }

  /// The weights that come after the strip at (column, k), in a sweep from `first` to `end`.
  [[nodiscard]] const std::byte* strip_after(const Block& block, size_t column, size_t k,
                                             size_t first, size_t end) const noexcept {
    const size_t next_column = column + kernel_.columns;
    if (k + kernel_.depth < end) return weights_.block(column, k + kernel_.depth);
    if (next_column < block.end_column) return weights_.block(next_column, first);
    if (end < depth_) return weights_.block(block.first_column, end);
    return next_column < weights_.rows ? weights_.block(next_column, 0) : weights_.data;
  }

  [[nodiscard]] const void* first_sums(size_t column) const noexcept {
    alignas(kCacheLine) static constexpr uint32_t kZeros[kBlockColumns] = {};
    return kernel_.pair_terms != nullptr ? weights_.pair_terms + column : kZeros;
  }

  void multiply_strip(const Block& block, std::span<const TilePlan> plans, size_t column, size_t k,
                      const std::byte* next_weights) const noexcept {
    const size_t depth = std::min(kernel_.depth, depth_ - k);
    const bool last = k + depth == depth_ && column + kernel_.columns >= block.end_column;
    TileJob job{
        .activations = nullptr,
        .next_activations = nullptr,
        .weights = weights_.block(column, k),
        .panel_stride = weights_.stride(),
        .panels = divide_up(std::min(kernel_.columns, block.end_column - column), kPanelRows),
        .depth = depth,
        .sums = nullptr,
        .first_sums = k == 0 ? first_sums(column) : nullptr,
        .prefetch = next_weights,
        .prefetch_bytes = divide_up(Format::kBlockBytes, plans.size())};
    if (kernel_.expand != nullptr) {
      kernel_.expand(job, block.expanded);
      job.weights = block.expanded;
    }
    const size_t group = k / kernel_.group_depth;
    for (const TilePlan& plan : plans) {
      job.activations = plan.activations + group * plan.group_bytes;
      job.next_activations = job.activations + plan.rows * row_bytes_;
      job.sums = plan.sums + (column - block.first_column);
      if (last) prefetch_output(block, plan);
      plan.run(job);
      job.prefetch += depth / kBlockDepth * job.prefetch_bytes;
      // A few rows at a time, so that the output's stores drain while the next tile multiplies.
      if (last) finish(block, plan);
    }
  }

  // Inlined by force, or GCC takes it for a function without effects and drops the call.
  [[gnu::always_inline]] void prefetch_output(const Block& block,
                                              const TilePlan& plan) const noexcept {
    for (size_t row = plan.row; row < plan.row + plan.rows; ++row) {
      const Sum* out = product_.out + row * product_.out_stride;
      for (size_t j = block.first_column; j < block.end_column; j += kCacheLine / sizeof(Sum))
        __builtin_prefetch(out + j, 1);
    }
  }

  void finish(const Block& block, const TilePlan& plan) const noexcept {
    const size_t column = block.first_column;
    finish_({.sums = plan.sums,
             .rows = plan.rows,
             .columns = block.end_column - column,
             .depth = weights_.cols,
             .a_scale = product_.a_scale,
             .scales = weights_.scales != nullptr ? weights_.scales + column : nullptr,
             .bias = product_.bias != nullptr ? product_.bias + column : nullptr,
             .out = product_.out + plan.row * product_.out_stride + column,
             .out_stride = product_.out_stride});
  }

  const Kernel<Input>& kernel_;
  Finish finish_;
  Panels<Format> weights_;
  Product<Input, Sum> product_;
  size_t depth_;
  size_t row_bytes_;

  // The current pass.
  std::byte* prepared_ = nullptr;
  size_t first_row_ = 0;
  size_t rows_ = 0;
  size_t tiles_ = 0;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
