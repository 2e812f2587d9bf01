// One decoder layer's two norms and seven projections, with its weights in an arena.
#pragma once

#include "harness/group.hpp"

namespace qkern::bench {

void add_decoder_layer_rows(Registry& registry);

}  // namespace qkern::bench
