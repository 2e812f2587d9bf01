#include <stdexcept>

#include "groups/gpu/vendor.hpp"

namespace qkern::bench::vendor {

std::string_view name() {
  return {};
}

void multiply(const Product&, const gpu::Stream&) {
  throw std::logic_error("this build has no vendor BLAS");
}

}  // namespace qkern::bench::vendor
