#pragma once

#include "kernels/problems.hpp"

namespace qkern::gpu {

// The units that a tiled int8 or fp16 product should run on.
inline kernels::Cores cores_for(Launch launch) {
  return launch.matrix_cores && matrix_cores_in_use() ? kernels::Cores::matrix
                                                      : kernels::Cores::vector;
}

}  // namespace qkern::gpu
