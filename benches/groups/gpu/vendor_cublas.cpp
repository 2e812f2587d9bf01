#include <cublas_v2.h>

#include <qkern/gpu/device.hpp>

#include "groups/gpu/vendor.hpp"

namespace qkern::bench::vendor {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;

void check(cublasStatus_t status, const std::string& call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw gpu::Error(call + " failed: " + cublasGetStatusString(status));
}

cublasHandle_t handle() {
  static cublasHandle_t instance = nullptr;
  if (!instance) check(cublasCreate(&instance), "cublasCreate");
  return instance;
}

}  // namespace

std::string_view name() {
  return "cuBLAS";
}

void matmul(Shape shape, const float* x, const float* w, float* y) {
  const auto [m, n, k] = dimensions(shape);
  check(cublasSgemm(handle(), CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &kOne, w, k, x, k, &kZero, y, n),
        "cublasSgemm");
}

void gemm_f16(Shape shape, const gpu::Half* a, const gpu::Half* b, float* c) {
  const auto [m, n, k] = dimensions(shape);
  check(cublasGemmEx(handle(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &kOne, b, CUDA_R_16F, n, a,
                     CUDA_R_16F, k, &kZero, c, CUDA_R_32F, n, CUBLAS_COMPUTE_32F,
                     CUBLAS_GEMM_DEFAULT),
        "cublasGemmEx");
}

}  // namespace qkern::bench::vendor
