// model/experts_*: matmul_experts, beside the same work as plain products.
#pragma once

#include "harness/group.hpp"

namespace qkern::bench {

void add_expert_rows(Registry& registry);

}  // namespace qkern::bench
