// The gguf/ rows that time matrix products on a model's own weights.
#pragma once

#include "harness/group.hpp"
#include "workloads/model_file.hpp"

namespace qkern::bench {

/// Adds gguf/<format>_<activations>/<T>t_<hot or cold>/MxNxK for each kind of matrix, and
/// gguf/products_<activations>/<T>t/M for all of them in order. Throws UsageError if they would not
/// fit in memory.
void add_model_product_rows(Registry& registry, ModelFile& model);

}  // namespace qkern::bench
