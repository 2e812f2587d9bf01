#include <cublas_v2.h>

#include <qkern/gpu/memory.hpp>

#include "groups/gpu/vendor.hpp"

namespace qkern::bench::vendor {
namespace {

void check(cublasStatus_t status, const std::string& call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw gpu::Error(call + " failed: " + cublasGetStatusString(status));
}

cublasHandle_t create_handle(const gpu::Stream& stream) {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle), "cublasCreate");
  check(cublasSetStream(handle, static_cast<cudaStream_t>(stream.native_handle())),
        "cublasSetStream");
  // The size that NVIDIA advises for Hopper. Without one, a graph allocates at each replay.
  static auto& workspace = *new gpu::DeviceBuffer<std::byte>(std::size_t{32} << 20);
  check(cublasSetWorkspace(handle, workspace.data(), workspace.size()), "cublasSetWorkspace");
  return handle;
}

template <class Sum>
void gemm(cublasHandle_t handle, const Product& p, cudaDataType operands, cudaDataType output,
          cublasComputeType_t compute) {
  const Sum one = 1;
  const Sum zero = 0;
  const auto m = static_cast<int>(p.shape.m);
  const auto n = static_cast<int>(p.shape.n);
  const auto k = static_cast<int>(p.shape.k);
  check(cublasGemmEx(handle, p.b_is_k_by_n ? CUBLAS_OP_N : CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one,
                     p.b, operands, p.b_is_k_by_n ? n : k, p.a, operands, k, &zero, p.c, output, n,
                     compute, CUBLAS_GEMM_DEFAULT),
        "cublasGemmEx");
}

}  // namespace

std::string_view name() {
  return "cuBLAS";
}

void multiply(const Product& product, const gpu::Stream& stream) {
  static cublasHandle_t handle = create_handle(stream);
  if (product.type == Type::int8) {
    return gemm<std::int32_t>(handle, product, CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I);
  }
  gemm<float>(handle, product, product.type == Type::f16 ? CUDA_R_16F : CUDA_R_32F, CUDA_R_32F,
              CUBLAS_COMPUTE_32F);
}

}  // namespace qkern::bench::vendor
