// The versus/ rows of the exact int8 product, the int4 classes and the layer norm.
#pragma once

#include <span>
#include <string_view>

#include "peers/peer.hpp"
#include "peers/race.hpp"

namespace qkern::bench::versus {

/// The short run of --targets-only, on the tier with this name.
bool is_key_row(const RowName& row, std::string_view isa);

void add_kernel_rows(Registry& registry, std::span<const Peer> peers, bool key_rows_only,
                     Absences& absences);

}  // namespace qkern::bench::versus
