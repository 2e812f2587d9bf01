// Tokens' choices sorted by expert, and the work that they make cut into even parts. Choice c of
// token t is number t * used + c, which is also its row of the output.
#pragma once

#include <algorithm>
#include <span>

#include "qkern/base/entries.hpp"
#include "qkern/base/scratch.hpp"
#include "qkern/engine/partition.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// The choices of one expert.
struct ExpertBatch {
  size_t expert;
  size_t rows;
  const size_t* inputs;   ///< each one's row of the activations
  const size_t* outputs;  ///< and of the output
};

class ExpertBatches {
 public:
  /// More choices than this take several sorts, which bounds the memory.
  static constexpr size_t kMostChoices = size_t{1} << 16;

  /// Sorts `count` choices from number `first`. `routing.stride` is not 0.
  ExpertBatches(size_t experts, const Routing& routing, size_t first, size_t count)
      : scratch_((2 * count + experts + 1) * sizeof(size_t) +
                 std::min(experts, count) * sizeof(ExpertBatch)) {
    auto* const inputs = reinterpret_cast<size_t*>(scratch_.data());
    size_t* const outputs = inputs + count;
    size_t* const places = outputs + count;  // the first is for -1
    auto* const batches = reinterpret_cast<ExpertBatch*>(places + experts + 1);
    const auto for_each_choice = [&](const auto& visit) {
      size_t token = first / routing.used;
      for (size_t choice = first, slot = first % routing.used; choice < first + count; ++choice) {
        visit(places[int64_t{routing.experts[token * routing.stride + slot]} + 1], token, choice);
        if (++slot == routing.used) slot = 0, ++token;
      }
    };

    std::fill_n(places, experts + 1, 0);
    for_each_choice([](size_t& tally, size_t, size_t) { ++tally; });
    unrouted_ = {outputs, std::exchange(places[0], 0)};
    size_t busy = 0;
    for (size_t expert = 0, start = unrouted_.size(); expert < experts; ++expert) {
      const size_t rows = std::exchange(places[expert + 1], start);
      if (rows != 0) batches[busy++] = {expert, rows, inputs + start, outputs + start};
      start += rows;
    }
    for_each_choice([&](size_t& place, size_t token, size_t choice) {
      inputs[place] = routing.row_per_choice ? choice : token;
      outputs[place++] = choice;
    });
    batches_ = {batches, busy};
    routed_ = count - unrouted_.size();
  }

  [[nodiscard]] std::span<const ExpertBatch> batches() const noexcept { return batches_; }

  /// A part's output rows of those whose expert is -1.
  [[nodiscard]] std::span<const size_t> unrouted(Slice part) const noexcept {
    return unrouted_.first(part.end(unrouted_.size())).subspan(part.start(unrouted_.size()));
  }

  /// Calls `multiply(batch, first_column, end_column)` for a part's work on experts that are
  /// `columns` wide. Parts cost about the same, and only their ends cut through an expert.
  template <class Multiply>
  void for_each_piece(Slice part, size_t columns, const Multiply& multiply) const {
    const size_t unit = column_unit(columns * batches_.size(), part.count, kWidestTile);
    const size_t units = divide_up(columns, unit);
    const size_t total = units * (routed_ + batches_.size() * kRowsToReadWeights);
    const size_t start = part.start(total);
    const size_t end = part.end(total);
    size_t before = 0;
    for (const ExpertBatch& batch : batches_) {
      if (before >= end) return;
      const size_t cost = batch.rows + kRowsToReadWeights;
      const auto column_at = [&](size_t point) {
        return std::min(columns, divide_up(std::max(point, before) - before, cost) * unit);
      };
      if (before + units * cost > start && column_at(start) < column_at(end)) {
        multiply(batch, column_at(start), column_at(end));
      }
      before += units * cost;
    }
  }

 private:
  ThreadScratch<Scratch::routing> scratch_;
  std::span<const ExpertBatch> batches_;
  std::span<const size_t> unrouted_;
  size_t routed_;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
