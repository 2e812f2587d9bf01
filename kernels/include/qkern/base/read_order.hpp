// The order in which a product of one or two rows reads its weights. Such a product waits on
// memory, and CPUs differ by half in what suits them. It changes no bit of a result.
#pragma once

#include <array>
#include <atomic>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "qkern/base/config.hpp"
#include "qkern/base/error.hpp"

namespace qkern {

enum class ReadOrder {
  automatic,       ///< the first large product times the others, and the fastest is kept
  four_streams,    ///< four panels side by side, prefetched
  one_stream,      ///< straight through, prefetched
  one_bare_stream  ///< straight through, left to the CPU's own prefetcher
};

QKERN_VERSIONED inline constexpr std::array all_read_orders = {
    ReadOrder::four_streams, ReadOrder::one_stream, ReadOrder::one_bare_stream};

/// Weights of 8 bits need no decoding, so their loads run further ahead, and they choose apart.
struct ReadOrders {
  ReadOrder narrow;  ///< for formats of under 8 bits
  ReadOrder wide;    ///< for q8_0 and row_int8
};

namespace detail::inline QKERN_RELEASE {
// Outside the flags' namespace: the whole program shares them. The narrow formats' comes first.
inline std::atomic<ReadOrder> chosen_read_orders[2]{};
inline std::atomic<bool> read_orders_are_set{false};
}  // namespace detail::inline QKERN_RELEASE

inline namespace QKERN_FLAGS {

/// The enumerator's name, or "unknown" for an `order` that is none.
constexpr std::string_view read_order_name(ReadOrder order) noexcept {
  constexpr std::string_view kNames[] = {"automatic", "four_streams", "one_stream",
                                         "one_bare_stream"};
  const auto index = static_cast<std::size_t>(order);
  return index <= all_read_orders.size() ? kNames[index] : "unknown";
}

/// The order of that `name`, if there is one.
constexpr std::optional<ReadOrder> parse_read_order(std::string_view name) noexcept {
  if (name == read_order_name(ReadOrder::automatic)) return ReadOrder::automatic;
  for (const ReadOrder order : all_read_orders) {
    if (name == read_order_name(order)) return order;
  }
  return std::nullopt;
}

/// Pins `orders` for every later call in the process; `automatic` has one measured afresh.
/// Throws std::invalid_argument for a value that is no ReadOrder.
inline void set_read_orders(ReadOrders orders) {
  for (const ReadOrder order : {orders.narrow, orders.wide}) {
    if (parse_read_order(read_order_name(order))) continue;
    detail::fail_in("set_read_orders",
                    "an order is %d, expected automatic or one of all_read_orders",
                    static_cast<int>(order));
  }
  detail::chosen_read_orders[0] = orders.narrow;
  detail::chosen_read_orders[1] = orders.wide;
  detail::read_orders_are_set = true;
}

}  // namespace QKERN_FLAGS

namespace detail::inline QKERN_FLAGS {

[[gnu::cold]] inline ReadOrders read_orders_from_environment() {
  const char* value = std::getenv("QKERN_READ_ORDER");
  if (value == nullptr || *value == '\0') return {};
  const std::string_view both = value;
  const std::size_t comma = both.find(',');
  const auto narrow = parse_read_order(both.substr(0, comma));
  const auto wide =
      comma == std::string_view::npos ? narrow : parse_read_order(both.substr(comma + 1));
  if (!narrow || !wide) {
    fail_in("read_orders",
            "QKERN_READ_ORDER is \"%.64s\", expected automatic, four_streams, one_stream or "
            "one_bare_stream, or two of them with a comma between",
            value);
  }
  return {*narrow, *wide};
}

/// Keeps `order` unless another was chosen meanwhile, and returns the one that is kept.
inline ReadOrder offer_read_order(bool wide, ReadOrder order) noexcept {
  ReadOrder kept = ReadOrder::automatic;
  return chosen_read_orders[wide ? 1 : 0].compare_exchange_strong(kept, order) ? order : kept;
}

}  // namespace detail::inline QKERN_FLAGS

inline namespace QKERN_FLAGS {

/// Those given to set_read_orders, else those in the environment variable QKERN_READ_ORDER, else
/// those that were measured; `automatic` for one that has not been yet. Throws
/// std::invalid_argument if that variable names no order.
inline ReadOrders read_orders() {
  if (!detail::read_orders_are_set) {
    const ReadOrders named = detail::read_orders_from_environment();
    detail::offer_read_order(false, named.narrow);
    detail::offer_read_order(true, named.wide);
    detail::read_orders_are_set = true;
  }
  return {detail::chosen_read_orders[0], detail::chosen_read_orders[1]};
}

}  // namespace QKERN_FLAGS
}  // namespace qkern
