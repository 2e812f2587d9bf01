#pragma once

#include "harness/group.hpp"

namespace qkern::bench {

/// What an engine does besides single products: a whole layer, three matrices by one input, and
/// repacking a file's matrix.
void add_engine_rows(Registry& registry);

}  // namespace qkern::bench
