// The core group that times the two norms on one row.
#include <fmt/format.h>

#include <qkern/norm.hpp>

#include "harness/group.hpp"
#include "workloads/core_workloads.hpp"

namespace qkern::bench {
namespace {

void add_single_norm_rows(Registry& registry) {
  for (const std::size_t width : {128U, 256U, 512U, 768U}) {
    registry.add(
        norm_row(fmt::format("layer_norm/layer_norm/{}", width), Norm::layer, width,
                 [](NormOperands& on) { layer_norm(on.x, on.gamma, on.beta, kNormEps, on.out); }));
    registry.add(norm_row(fmt::format("layer_norm/rms_norm/{}", width), Norm::rms, width,
                          [](NormOperands& on) { rms_norm(on.x, on.gamma, kNormEps, on.out); }));
  }
}

const Registration kNorms{{.name = "layer_norm", .core = true, .add_rows = add_single_norm_rows}};

}  // namespace
}  // namespace qkern::bench
