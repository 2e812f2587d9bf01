// Choosing a ReadOrder, by timing the product's own kernel on the start of its own weights. A loop
// that only reads is no guide: on Emerald Rapids it is as fast in one bare stream as in four, where
// a kernel takes half as long again.
#pragma once

#include <algorithm>

#include "qkern/base/cpu.hpp"
#include "qkern/engine/patch.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Fewer weights than this are read too soon to be timed.
inline constexpr size_t kLeastTrialBytes = size_t{256} << 10;
inline constexpr size_t kTrialBytes = size_t{512} << 10;
inline constexpr size_t kTrialRounds = 7;

/// The fastest order, from each one's time over that of four_streams in the same round. A later
/// order must beat an earlier one by a margin in five rounds of seven, so that noise seldom makes
/// two runs differ. `time(order)` is called with each in turn.
template <class Time>
ReadOrder fastest_read_order(const Time& time) noexcept {
  constexpr size_t kOrders = all_read_orders.size();
  constexpr size_t kEven = 1000, kMargin = 50;
  size_t shares[kOrders][kTrialRounds];
  for (size_t round = 0; round < kTrialRounds; ++round) {
    size_t times[kOrders];
    for (size_t turn = round; turn < round + kOrders; ++turn) {
      times[turn % kOrders] = std::max<size_t>(time(all_read_orders[turn % kOrders]), 1);
    }
    for (size_t i = 0; i < kOrders; ++i) shares[i][round] = kEven * times[i] / times[0];
  }
  size_t best = 0;
  for (size_t i = 0; i < kOrders; ++i) {
    std::sort(shares[i], shares[i] + kTrialRounds);
    if (shares[i][kTrialRounds - 3] + kMargin < shares[best][kTrialRounds / 2]) best = i;
  }
  return all_read_orders[best];
}

/// `patch` is the first of a matrix. Its outputs are not written.
template <class Input>
[[gnu::cold]] ReadOrder measure_read_order(Patch<Input> patch) noexcept {
  if (!cpu_features().evicts_quickly) return ReadOrder::four_streams;
  const Panels& weights = patch.weights;
  const size_t wanted =
      round_up(divide_up(kTrialBytes, weights.stride) * kPanelRows, patch.kernel.columns);
  const size_t columns = std::min(weights.rows, wanted);
  patch.finish = [](const FinishJob<SumOf<Input>>&) {};
  return fastest_read_order([&](ReadOrder order) {
    evict(weights.data, divide_up(columns, kPanelRows) * weights.stride);
    patch.order = order;
    const std::uint64_t start = ticks();
    for (patch.first_column = 0; patch.first_column < columns;
         patch.first_column += kPatchColumns) {
      patch.end_column = std::min(columns, patch.first_column + kPatchColumns);
      patch.multiply();
    }
    return ticks() - start;
  });
}

inline bool is_wide(const Panels& weights) noexcept {
  return weights.group_bytes >= kGroupQuads * kLineBytes;
}

/// The order for a product that has a choice, of which `patch` is the first.
template <class Input>
ReadOrder read_order_for(const Patch<Input>& patch, ReadOrders known) noexcept {
  const Panels& weights = patch.weights;
  const bool wide = is_wide(weights);
  const ReadOrder order = wide ? known.wide : known.narrow;
  if (order != ReadOrder::automatic) return order;
  const bool can_tell = weights.rows >= patch.kernel.columns &&
                        weights.rows / kPanelRows * weights.stride >= kLeastTrialBytes;
  return can_tell ? offer_read_order(wide, measure_read_order(patch)) : ReadOrder::four_streams;
}

}  // namespace qkern::detail::inline QKERN_FLAGS
