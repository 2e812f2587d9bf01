// How a product's outputs are cut up, for threads and for shares. It depends on the shape alone, so
// a thread meets the same weights on every call.
#pragma once

#include <algorithm>

#include "qkern/base/kernel.hpp"
#include "qkern/engine/parallel.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Slice `index` of `count`.
struct Slice {
  size_t index;
  size_t count;

  [[nodiscard]] size_t start(size_t total) const noexcept {
    return part_start(index, count, total);
  }
  [[nodiscard]] size_t end(size_t total) const noexcept {
    return part_start(index + 1, count, total);
  }
};

inline Slice slice_of(Share share) noexcept {
  return {static_cast<size_t>(share.index), static_cast<size_t>(share.count)};
}

/// The multiple in which `columns` are cut into `parts`. Whole tiles of `tile_columns` are faster,
/// but with few to a part an even cut matters more.
inline size_t column_unit(size_t columns, size_t parts, size_t tile_columns) noexcept {
  return parts > 1 && columns < 10 * parts * tile_columns ? kPanelRows : tile_columns;
}

/// Reading weights from memory takes about as long as multiplying this many rows by them.
inline constexpr size_t kRowsToReadWeights = 3;

/// A multiple of every tile's width.
inline constexpr size_t kWidestTile = 64;

/// The rectangle of a product's outputs that one Share writes.
struct SharedOutputs {
  size_t first_row;
  size_t rows;
  size_t first_column;
  size_t end_column;
};

/// `columns` is in whole panels. Shares form a grid, and any that it has no room for are empty.
inline SharedOutputs outputs_of(Slice share, size_t rows, size_t columns) noexcept {
  // Each share prepares its own activations, and fetches and expands its own weights.
  constexpr size_t kColumnsToPrepare = 32;
  constexpr size_t kRowsToExpand = 12;
  if (share.count == 1) return {0, rows, 0, columns};
  size_t grid_rows = 1;
  size_t least_cost = SIZE_MAX;
  for (size_t tried = 1; tried <= std::min(share.count, rows); ++tried) {
    const size_t width = round_up(divide_up(columns, share.count / tried), kPanelRows);
    const size_t cost = (width + kColumnsToPrepare) * (divide_up(rows, tried) + kRowsToExpand);
    if (cost >= least_cost) continue;
    least_cost = cost;
    grid_rows = tried;
  }
  const Slice down{share.index % grid_rows, grid_rows};
  const Slice across{share.index / grid_rows, share.count / grid_rows};
  const size_t unit = column_unit(columns, across.count, kWidestTile);
  const size_t units = divide_up(columns, unit);
  return {down.start(rows), down.end(rows) - down.start(rows), across.start(units) * unit,
          across.end(units) * unit};
}

/// The threads form a grid over the tiles of rows and the units of columns. Each one's rectangle is
/// cut into the same number of patches, which are the items of the work.
class Partition {
 public:
  /// The rows are cut into at least `row_slices`, and a patch has at most `patch_units`.
  Partition(size_t threads, size_t tiles, size_t units, size_t row_slices,
            size_t patch_units) noexcept {
    size_t least_cost = SIZE_MAX;
    for (size_t rows = 1; threads > 1 && rows <= std::min(threads, tiles); ++rows) {
      const size_t columns = std::min(threads / rows, units);
      // Fetching and expanding a strip costs about as much as one tile's work on it.
      const size_t cost = divide_up(units, columns) * (divide_up(tiles, rows) + 1);
      if (cost >= least_cost) continue;
      least_cost = cost;
      grid_rows_ = rows;
      grid_columns_ = columns;
    }
    patch_rows_ = divide_up(row_slices, grid_rows_);
    patch_columns_ = divide_up(units, grid_columns_ * patch_units);
  }

  [[nodiscard]] size_t threads() const noexcept { return grid_rows_ * grid_columns_; }
  [[nodiscard]] size_t patches() const noexcept { return threads() * patch_rows_ * patch_columns_; }

  struct Place {
    Slice rows;
    Slice columns;
  };

  /// A thread's patches are consecutive, and go along its columns before they go down.
  [[nodiscard]] Place place_of(size_t patch) const noexcept {
    const size_t line = patch / patch_columns_;
    const size_t row_slices = grid_rows_ * patch_rows_;
    return {{line % row_slices, row_slices},
            {line / row_slices * patch_columns_ + patch % patch_columns_,
             grid_columns_ * patch_columns_}};
  }

 private:
  size_t grid_rows_ = 1;
  size_t grid_columns_ = 1;
  size_t patch_rows_;
  size_t patch_columns_;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
