// The versus/ rows of the weight formats and of whole models, whose lanes are all plug-ins.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <qkern/format.hpp>

#include "peers/peer.hpp"
#include "peers/race.hpp"

namespace qkern::bench::versus {

/// What --kernel and --formats ask for.
struct FormatRequest {
  std::vector<std::filesystem::path> libraries;
  std::vector<Format> formats;  ///< Empty for all.

  /// Takes a list such as "q4_k,q8_0". Throws UsageError.
  void add_formats(const std::string& list);
  /// False once formats or a model are named, which int8, int4 and the norm know nothing of.
  [[nodiscard]] bool is_for_every_subject() const;
};

/// Returns the user's libraries. Throws UsageError for one that cannot be loaded or that accepts
/// none of the problems that the filter selects.
std::vector<Plugin> add_format_rows(Registry& registry, const FormatRequest& request,
                                    std::span<const Peer> peers, Absences& absences);

}  // namespace qkern::bench::versus
