// The same products from the vendor's BLAS. The build picks one of the vendor_*.cpp files.
#pragma once

#include <array>
#include <string_view>

#include <qkern/gpu/half.hpp>

#include "workloads/sweeps.hpp"

namespace qkern::bench::vendor {

/// "cuBLAS" or "rocBLAS"; empty if the build found neither.
std::string_view name();

inline std::array<int, 3> dimensions(Shape shape) {
  return {static_cast<int>(shape.m), static_cast<int>(shape.n), static_cast<int>(shape.k)};
}

// The pointers are device addresses of row-major matrices, and the work goes on the default stream.
// BLAS is column-major, so each asks it for the transposed product.

/// y[m,n] = x[m,k] * w[n,k]^T. BLAS has no bias, so it does that much less than qkern.
void matmul(Shape shape, const float* x, const float* w, float* y);

/// c[m,n] = a[m,k] * b[k,n], accumulated in f32.
void gemm_f16(Shape shape, const gpu::Half* a, const gpu::Half* b, float* c);

}  // namespace qkern::bench::vendor
