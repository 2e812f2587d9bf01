#pragma once

#include "kernels/problems.hpp"

namespace qkern::gpu {

// The units that a tiled int8 product should run on.
inline kernels::Cores cores_for(Launch launch) {
  return launch.matrix_cores && matrix_cores_in_use() ? kernels::Cores::matrix
                                                      : kernels::Cores::vector;
}

inline kernels::Cores half_cores_for(Launch launch) {
  launch.matrix_cores = launch.matrix_cores && device_info().half_matrix_cores;
  return cores_for(launch);
}

}  // namespace qkern::gpu
