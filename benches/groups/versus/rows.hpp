// Offers each contest to each lane, and says why a row that was asked for is missing.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "groups/versus/peers.hpp"
#include "harness/group.hpp"

namespace qkern::bench::versus {

/// What the group's flags ask for.
struct Request {
  std::vector<std::filesystem::path> libraries;
  std::vector<Format> named_formats;
  bool key_rows_only = false;

  /// Takes a list such as "q4_k,q8_0". Throws UsageError.
  void add_formats(const std::string& list);
  /// The named ones, or else all.
  [[nodiscard]] std::span<const Format> formats() const;
};

/// Returns the user's libraries. Throws UsageError for one that cannot be loaded or that accepts
/// none of the problems that the filter selects.
std::vector<Plugin> add_race_rows(Registry& registry, const Request& request,
                                  std::span<const Peer> peers);

}  // namespace qkern::bench::versus
