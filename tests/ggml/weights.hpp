// Random weights in ggml's types.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "ggml.h"
#include "support/random.hpp"

namespace qkern::test {

// The bytes of `tensor`, of a size that keeps its products near 1.
inline std::vector<std::byte> random_weights(const ggml_tensor& tensor, Random& random) {
  const std::vector<float> values =
      random.gaussians(static_cast<std::size_t>(ggml_nelements(&tensor)),
                       1 / std::sqrt(static_cast<float>(tensor.ne[0])));
  std::vector<std::byte> bytes(ggml_nbytes(&tensor));
  const std::vector<float> equal_importance(static_cast<std::size_t>(tensor.ne[0]), 1);
  ggml_quantize_chunk(
      tensor.type, values.data(), bytes.data(), 0, ggml_nrows(&tensor), tensor.ne[0],
      ggml_quantize_requires_imatrix(tensor.type) ? equal_importance.data() : nullptr);
  return bytes;
}

}  // namespace qkern::test
