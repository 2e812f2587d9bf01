// What an engine does besides single products: loading weights, and sharing one input.
#pragma once

#include "harness/group.hpp"

namespace qkern::bench {

/// model/from_bytes_*: repacking a file's matrix.
void add_loading_rows(Registry& registry);

/// model/qkv_*: three matrices by one input, in three calls, in one, and as a single matrix.
void add_qkv_rows(Registry& registry);

}  // namespace qkern::bench
