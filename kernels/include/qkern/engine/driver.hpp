// Scratch memory and threads for every packed product.
//
// A *pass* prepares as many activation rows as fit its scratch, once for all the matrices that read
// them in the same form. The matrices' columns are then shared out as if they were one's.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "qkern/base/buffer.hpp"
#include "qkern/base/kernel.hpp"
#include "qkern/engine/partition.hpp"
#include "qkern/engine/patch.hpp"
#include "qkern/engine/read_trial.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

inline constexpr size_t kPassBytes = size_t{4} << 20;
/// For all threads' expanded strips and sums together.
inline constexpr size_t kCrewBytes = size_t{7} << 20;
inline constexpr size_t kMostTargets = 8;

/// One matrix of a product.
template <class Input>
struct Target {
  Panels weights;
  const KernelSet<Input>* kernels;
  Destination<SumOf<Input>> to;
};

inline Crew product_crew(const Options& options, size_t m, size_t n, size_t k) {
  constexpr size_t kMultipliesPerThread = size_t{640} << 10;  // a few microseconds
  constexpr size_t kRowsToReadWeights = 3;  // reading the weights costs about as much
  if (options.threads == 1) return {1, nullptr};
  return crew_for(options, n * k / divide_up(kMultipliesPerThread, m + kRowsToReadWeights));
}

template <class Input>
class Driver {
 public:
  using Sum = SumOf<Input>;

  /// For at most kMostTargets, with at least one row and one column among them.
  static void multiply(std::span<const Target<Input>> targets, const Rows<Input>& a,
                       Finish<Sum> finish, const Options& options) {
    Driver driver(targets, finish);
    driver.choose_kernels(a.count, a.depth);
    size_t passes = 1;
    if (a.count > 1) {
      const size_t rows_that_fit = kPassBytes / std::max(driver.row_bytes_, kCacheLine);
      passes = divide_up(a.count, std::max(rows_that_fit, size_t{1}));
      if (passes > 1) driver.choose_kernels(a.count / passes, a.depth);
    }
    Crew crew = product_crew(options, a.count, driver.units_ * driver.unit_, a.depth);
    // Whole tiles are faster, but with few to a thread an even share matters more.
    if (crew.threads > 1 && driver.units_ < 10 * crew.threads) driver.use_unit(kPanelRows);
    const size_t scratch_bytes = driver.size_scratch(divide_up(a.count, passes), crew);
    const ThreadScratch<Scratch::product> scratch(scratch_bytes);
    for (size_t pass = 0, row = 0; pass < passes; ++pass) {
      const size_t rows = divide_up(a.count - row, passes - pass);
      driver.run_pass(a.part(row, rows), row, scratch.data(), crew);
      row += rows;
    }
  }

 private:
  struct Choice {
    Tiles tiles;
    const Kernel<Input>* kernel;
    size_t form;
    ReadOrder order;
  };

  Driver(std::span<const Target<Input>> targets, Finish<Sum> finish) noexcept
      : targets_(targets), finish_(finish) {}

  static bool read_the_same_form(const Kernel<Input>& one, const Kernel<Input>& other) noexcept {
    return one.prepare == other.prepare && one.rows == other.rows;
  }

  void choose_kernels(size_t rows, size_t depth) noexcept {
    form_count_ = row_bytes_ = expanded_bytes_ = 0;
    unit_ = kPanelRows;
    for (size_t i = 0; i < targets_.size(); ++i) {
      const Tiles tiles = targets_[i].kernels->tiles_for(rows);
      const Kernel<Input>& kernel = (*targets_[i].kernels)[tiles];
      size_t form = 0;
      while (form < form_count_ && !read_the_same_form(*forms_[form].kernel, kernel)) ++form;
      if (form == form_count_) {
        forms_[form].kernel = &kernel;
        // A row's scale takes as much room as keeps the next tile's pieces aligned.
        forms_[form].row_bytes =
            divide_up(depth, kernel.piece_depth) * kernel.piece_bytes +
            (kernel.scales_rows ? std::gcd(kernel.piece_bytes, kCacheLine) : 0);
        row_bytes_ += forms_[form_count_++].row_bytes;
      }
      choices_[i] = {tiles, &kernel, form, ReadOrder::automatic};
      unit_ = std::max(unit_, kernel.columns);
      expanded_bytes_ =
          std::max(expanded_bytes_, kernel.columns / kPanelRows * kernel.expanded_panel_bytes);
    }
    use_unit(unit_);
  }

  void use_unit(size_t columns) noexcept {
    unit_ = columns;
    units_ = 0;
    for (const Target<Input>& target : targets_) units_ += divide_up(target.weights.rows, unit_);
  }

  static size_t prepared_bytes(const PreparedRows<Input>& form, size_t rows) noexcept {
    return round_up(round_up(rows, 2) * form.row_bytes, kCacheLine);  // a kernel may pad to pairs
  }

  /// A large crew gets shorter patches, and in the end fewer threads.
  size_t size_scratch(size_t rows, Crew& crew) noexcept {
    constexpr size_t kRowBytes = kPatchColumns * sizeof(Sum);
    patch_rows_ = kMostPatchRows;
    if (crew.threads > 1) {
      crew.threads =
          std::min(crew.threads, kCrewBytes / (expanded_bytes_ + kMostTileRows * kRowBytes));
      patch_rows_ =
          std::min(patch_rows_, (kCrewBytes / crew.threads - expanded_bytes_) / kRowBytes);
    }
    size_t bytes = 0;
    for (size_t i = 0; i < form_count_; ++i) {
      const size_t in_l2 = rows == 1 ? 0 : kL2ActivationBytes / strip_row_bytes(*forms_[i].kernel);
      patch_rows_ = std::min(patch_rows_, std::max(in_l2, kMostTileRows));
      bytes += prepared_bytes(forms_[i], rows);
    }
    thread_bytes_ = expanded_bytes_ + std::min(round_up(rows, 2), patch_rows_) * kRowBytes;
    return bytes + crew.threads * thread_bytes_;
  }

  void run_pass(const Rows<Input>& a, size_t first_row, std::byte* scratch, Crew crew) {
    size_t tiles = SIZE_MAX;
    size_t row_slices = 1;
    for (PreparedRows<Input>& form : std::span(forms_, form_count_)) {
      form.data = scratch;
      form.rows = a.count;
      form.tiles = divide_up(a.count, form.kernel->rows);
      scratch += prepared_bytes(form, a.count);
      tiles = std::min(tiles, form.tiles);
      row_slices = std::max(row_slices, divide_up(form.tiles, patch_rows_ / form.kernel->rows));
      parallel_for(form.tiles, crew, [&](size_t tile, size_t) { form.prepare(a, tile); });
    }
    for (size_t i = 0; i < targets_.size(); ++i) {
      Choice& choice = choices_[i];
      choice.order = has_read_orders(*choice.kernel, a.count)
                         ? read_order_for(patch_of(i, first_row, scratch), read_orders())
                         : ReadOrder::automatic;
    }
    const Partition partition(crew.threads, tiles, units_, row_slices, kPatchColumns / unit_);
    crew.threads = partition.threads();
    parallel_for(partition.patches(), crew, [&](size_t patch, size_t thread) {
      multiply_place(partition.place_of(patch), first_row, scratch + thread * thread_bytes_);
    });
    const Choice& last = choices_[targets_.size() - 1];
    last_path = {last.kernel->isa, last.kernel->activations, last.tiles,
                 static_cast<int>(crew.threads), last.order};
  }

  /// All rows of target `i`, and as yet no columns.
  Patch<Input> patch_of(size_t i, size_t first_row, std::byte* scratch) const noexcept {
    const PreparedRows<Input>& form = forms_[choices_[i].form];
    return {.kernel = *choices_[i].kernel,
            .finish = finish_,
            .weights = targets_[i].weights,
            .next_weights = targets_[i + 1 < targets_.size() ? i + 1 : 0].weights.data,
            .prepared = form,
            .to = targets_[i].to.from(first_row, 0),
            .first_tile = 0,
            .end_tile = form.tiles,
            .first_column = 0,
            .end_column = 0,
            .expanded = scratch,
            .sums = reinterpret_cast<Sum*>(scratch + expanded_bytes_),
            .order = choices_[i].order};
  }

  void multiply_place(const Partition::Place& place, size_t first_row,
                      std::byte* scratch) const noexcept {
    size_t start = place.columns.start(units_) * unit_;
    size_t end = place.columns.end(units_) * unit_;
    for (size_t i = 0; i < targets_.size() && end != 0; ++i) {
      const Target<Input>& target = targets_[i];
      Patch<Input> patch = patch_of(i, first_row, scratch);
      patch.first_tile = place.rows.start(patch.prepared.tiles);
      patch.end_tile = place.rows.end(patch.prepared.tiles);
      patch.first_column = start;
      patch.end_column = std::min(end, target.weights.rows);
      if (patch.first_column < patch.end_column && patch.first_tile < patch.end_tile)
        patch.multiply();
      if (i + 1 == targets_.size()) return;
      const size_t width = round_up(target.weights.rows, unit_);
      start -= std::min(start, width);
      end -= std::min(end, width);
    }
  }

  std::span<const Target<Input>> targets_;
  Finish<Sum> finish_;
  Choice choices_[kMostTargets];
  PreparedRows<Input> forms_[kMostTargets];
  size_t form_count_;
  size_t row_bytes_;  ///< of all forms
  size_t unit_;       ///< columns are shared out in multiples of this
  size_t units_;
  size_t expanded_bytes_;
  size_t patch_rows_;
  size_t thread_bytes_;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
