#include <stdexcept>

#include "groups/gpu/vendor.hpp"

namespace qkern::bench::vendor {

std::string_view name() {
  return {};
}

void matmul(Shape, const float*, const float*, float*) {
  throw std::logic_error("this build has no vendor BLAS");
}

void gemm_f16(Shape, const gpu::Half*, const gpu::Half*, float*) {
  throw std::logic_error("this build has no vendor BLAS");
}

}  // namespace qkern::bench::vendor
