#include <rocblas/rocblas.h>

#include <qkern/gpu/device.hpp>

#include "groups/gpu/vendor.hpp"

namespace qkern::bench::vendor {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;

void check(rocblas_status status, const std::string& call) {
  if (status == rocblas_status_success) return;
  throw gpu::Error(call + " failed: " + rocblas_status_to_string(status));
}

rocblas_handle handle() {
  static rocblas_handle instance = nullptr;
  if (!instance) check(rocblas_create_handle(&instance), "rocblas_create_handle");
  return instance;
}

}  // namespace

std::string_view name() {
  return "rocBLAS";
}

void matmul(Shape shape, const float* x, const float* w, float* y) {
  const auto [m, n, k] = dimensions(shape);
  check(rocblas_sgemm(handle(), rocblas_operation_transpose, rocblas_operation_none, n, m, k, &kOne,
                      w, k, x, k, &kZero, y, n),
        "rocblas_sgemm");
}

void gemm_f16(Shape shape, const gpu::Half* a, const gpu::Half* b, float* c) {
  const auto [m, n, k] = dimensions(shape);
  check(rocblas_gemm_ex(handle(), rocblas_operation_none, rocblas_operation_none, n, m, k, &kOne, b,
                        rocblas_datatype_f16_r, n, a, rocblas_datatype_f16_r, k, &kZero, c,
                        rocblas_datatype_f32_r, n, c, rocblas_datatype_f32_r, n,
                        rocblas_datatype_f32_r, rocblas_gemm_algo_standard, 0, 0),
        "rocblas_gemm_ex");
}

}  // namespace qkern::bench::vendor
