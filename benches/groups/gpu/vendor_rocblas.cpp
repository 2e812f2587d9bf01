#include <rocblas/rocblas.h>

#include <qkern/gpu/device.hpp>

#include "groups/gpu/vendor.hpp"

namespace qkern::bench::vendor {
namespace {

void check(rocblas_status status, const std::string& call) {
  if (status == rocblas_status_success) return;
  throw gpu::Error(call + " failed: " + rocblas_status_to_string(status));
}

rocblas_handle create_handle(const gpu::Stream& stream) {
  rocblas_handle handle = nullptr;
  check(rocblas_create_handle(&handle), "rocblas_create_handle");
  check(rocblas_set_stream(handle, static_cast<hipStream_t>(stream.native_handle())),
        "rocblas_set_stream");
  return handle;
}

template <class Sum>
void gemm(rocblas_handle handle, const Product& p, rocblas_datatype operands,
          rocblas_datatype sums) {
  const Sum one = 1;
  const Sum zero = 0;
  const auto m = static_cast<int>(p.shape.m);
  const auto n = static_cast<int>(p.shape.n);
  const auto k = static_cast<int>(p.shape.k);
  check(rocblas_gemm_ex(
            handle, p.b_is_k_by_n ? rocblas_operation_none : rocblas_operation_transpose,
            rocblas_operation_none, n, m, k, &one, p.b, operands, p.b_is_k_by_n ? n : k, p.a,
            operands, k, &zero, p.c, sums, n, p.c, sums, n, sums, rocblas_gemm_algo_standard, 0, 0),
        "rocblas_gemm_ex");
}

}  // namespace

std::string_view name() {
  return "rocBLAS";
}

void multiply(const Product& product, const gpu::Stream& stream) {
  static rocblas_handle handle = create_handle(stream);
  if (product.type == Type::int8) {
    return gemm<std::int32_t>(handle, product, rocblas_datatype_i8_r, rocblas_datatype_i32_r);
  }
  gemm<float>(handle, product,
              product.type == Type::f16 ? rocblas_datatype_f16_r : rocblas_datatype_f32_r,
              rocblas_datatype_f32_r);
}

}  // namespace qkern::bench::vendor
