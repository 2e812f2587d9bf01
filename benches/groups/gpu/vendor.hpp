// Products from the vendor's BLAS. The build picks one of the vendor_* files.
#pragma once

#include <string_view>

#include <qkern/gpu/device.hpp>

#include "support/row_name.hpp"

namespace qkern::bench::vendor {

/// "cuBLAS" or "rocBLAS"; empty if the build found neither.
std::string_view name();

/// Of both operands. The sums and the output are int32 for int8, and otherwise f32.
enum class Type { f32, f16, int8 };

/// c[m,n] = a[m,k] * b[n,k]^T, in row-major device memory. BLAS has no bias and no scales, so it
/// does that much less than qkern.
struct Product {
  Type type;
  Shape shape;
  const void* a;
  const void* b;
  void* c;
  bool b_is_k_by_n = false;  ///< Then c = a * b.
};

/// Always on the same stream. BLAS is column-major, so it is asked for the transposed product.
void multiply(const Product& product, const gpu::Stream& stream);

}  // namespace qkern::bench::vendor
