// How a product's outputs are shared among threads. It depends on the shape alone, so a thread
// meets the same weights on every call.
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
