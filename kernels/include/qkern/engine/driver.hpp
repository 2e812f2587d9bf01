// The three steps of every packed product:
//
//   plan     choose each matrix's kernel, and lay out the scratch memory
//   prepare  convert a *pass* of activation rows, once for all matrices that read the same form
//   run      multiply them, cutting up the matrices' columns as if they were one's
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

template <class Input>
class Driver {
 public:
  using Sum = SumOf<Input>;

  /// For at most kMostTargets, with at least one column among them.
  Driver(std::span<const Target<Input>> targets, Finish<Sum> finish) noexcept
      : targets_(targets), finish_(finish) {}

  /// Chooses the kernels for passes of this many rows.
  void plan(size_t rows, size_t depth) noexcept {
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

  [[nodiscard]] size_t columns() const noexcept { return units_ * unit_; }

  /// How many prepared rows fit in `bytes`; one always does.
  [[nodiscard]] size_t rows_that_fit(size_t bytes) const noexcept {
    return std::max(bytes / std::max(row_bytes_, kCacheLine), size_t{1});
  }

  /// Ends the plan, and gives the bytes of scratch for passes of at most `rows`. A large crew gets
  /// shorter patches, and in the end fewer threads.
  size_t plan_scratch(size_t rows, Crew crew) noexcept {
    constexpr size_t kRowBytes = kPatchColumns * sizeof(Sum);
    patch_rows_ = kMostPatchRows;
    if (crew.threads > 1) {
      use_unit(column_unit(columns(), crew.threads, unit_));
      crew.threads =
          std::min(crew.threads, kCrewBytes / (expanded_bytes_ + kMostTileRows * kRowBytes));
      patch_rows_ =
          std::min(patch_rows_, (kCrewBytes / crew.threads - expanded_bytes_) / kRowBytes);
    }
    crew_ = crew;
    size_t bytes = 0;
    for (size_t i = 0; i < form_count_; ++i) {
      const size_t in_l2 = rows == 1 ? 0 : kL2ActivationBytes / strip_row_bytes(*forms_[i].kernel);
      patch_rows_ = std::min(patch_rows_, std::max(in_l2, kMostTileRows));
      bytes += prepared_bytes(forms_[i], rows);
    }
    thread_bytes_ = expanded_bytes_ + std::min(round_up(rows, 2), patch_rows_) * kRowBytes;
    return bytes + crew.threads * thread_bytes_;
  }

  void prepare(const Rows<Input>& a, std::byte* scratch) {
    for (PreparedRows<Input>& form : std::span(forms_, form_count_)) {
      form.data = scratch;
      form.rows = a.count;
      form.tiles = divide_up(a.count, form.kernel->rows);
      scratch += prepared_bytes(form, a.count);
      parallel_for(form.tiles, crew_, [&](size_t tile, size_t) { form.prepare(a, tile); });
    }
    threads_scratch_ = scratch;
  }

  /// Writes the prepared rows' outputs from `first_row` on, or to the rows that `picks` has from
  /// there.
  ProductPath run(size_t first_row, const size_t* picks = nullptr) {
    first_row_ = first_row;
    picks_ = picks;
    size_t tiles = SIZE_MAX;
    size_t row_slices = 1;
    for (const PreparedRows<Input>& form : std::span(forms_, form_count_)) {
      tiles = std::min(tiles, form.tiles);
      row_slices = std::max(row_slices, divide_up(form.tiles, patch_rows_ / form.kernel->rows));
    }
    for (size_t i = 0; i < targets_.size(); ++i) {
      Choice& choice = choices_[i];
      choice.order = has_read_orders(*choice.kernel, forms_[0].rows)
                         ? read_order_for(patch_of(i, 0), read_orders())
                         : ReadOrder::automatic;
    }
    const Partition partition(crew_.threads, tiles, units_, row_slices, kPatchColumns / unit_);
    parallel_for(
        partition.patches(), {partition.threads(), crew_.pool},
        [&](size_t patch, size_t thread) { multiply_place(partition.place_of(patch), thread); });
    const Choice& last = choices_[targets_.size() - 1];
    return {last.kernel->isa, last.kernel->activations, last.tiles,
            static_cast<int>(partition.threads()), last.order};
  }

 private:
  struct Choice {
    Tiles tiles;
    const Kernel<Input>* kernel;
    size_t form;
    ReadOrder order;
  };

  static bool read_the_same_form(const Kernel<Input>& one, const Kernel<Input>& other) noexcept {
    return one.prepare == other.prepare && one.rows == other.rows;
  }

  void use_unit(size_t columns) noexcept {
    unit_ = columns;
    units_ = 0;
    for (const Target<Input>& target : targets_) units_ += divide_up(target.weights.rows, unit_);
  }

  static size_t prepared_bytes(const PreparedRows<Input>& form, size_t rows) noexcept {
    return round_up(round_up(rows, 2) * form.row_bytes, kCacheLine);  // a kernel may pad to pairs
  }

  /// All rows of target `i`, and as yet no columns.
  Patch<Input> patch_of(size_t i, size_t thread) const noexcept {
    std::byte* const scratch = threads_scratch_ + thread * thread_bytes_;
    const PreparedRows<Input>& form = forms_[choices_[i].form];
    return {.kernel = *choices_[i].kernel,
            .finish = finish_,
            .weights = targets_[i].weights,
            .next_weights = targets_[i + 1 < targets_.size() ? i + 1 : 0].weights.data,
            .prepared = form,
            .to = targets_[i].to,
            .first_output_row = first_row_,
            .output_picks = picks_,
            .first_tile = 0,
            .end_tile = form.tiles,
            .first_column = 0,
            .end_column = 0,
            .expanded = scratch,
            .sums = reinterpret_cast<Sum*>(scratch + expanded_bytes_),
            .order = choices_[i].order};
  }

  void multiply_place(const Partition::Place& place, size_t thread) const noexcept {
    size_t start = place.columns.start(units_) * unit_;
    size_t end = place.columns.end(units_) * unit_;
    for (size_t i = 0; i < targets_.size() && end != 0; ++i) {
      const Target<Input>& target = targets_[i];
      Patch<Input> patch = patch_of(i, thread);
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
  Crew crew_;
  std::byte* threads_scratch_;
  size_t first_row_;
  const size_t* picks_;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
