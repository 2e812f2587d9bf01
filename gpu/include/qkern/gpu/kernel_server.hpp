// Runs kernels in long-lived child processes, which keeps the device's start-up out of each call
// and a device fault out of the caller. All data is on the host.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <qkern/gpu/device.hpp>
#include <qkern/gpu/half.hpp>

namespace qkern::gpu {

// A worker could not start, was stale, died, ran out of time, or sent a bad frame. It has been
// stopped, and the next call starts another.
class WorkerError : public Error {
 public:
  using Error::Error;
};

// Each has a worker of its own.
enum class KernelType { echo, gemm_f16, matmul, qgemm_i8, q4_0_gemm, norm };

struct ServerOptions {
  // The qkern-gpu-worker program. Empty: $QKERN_GPU_WORKER, or else the one beside the running
  // program, the one that was built with this library, or the installed one.
  std::string worker{};
  // For one call, from its turn with the worker, and with the worker's start if it needs one.
  std::chrono::milliseconds time_limit{30'000};
  // Where the workers run. It does not follow current_device(), since asking for that would start
  // the GPU runtime in the caller.
  int device = 0;
};

// Safe to call from several threads: calls of one kernel type take turns, and different types run
// side by side. Arguments mean what they do in process, and bad ones throw std::invalid_argument.
class KernelServer {
 public:
  // Each worker starts on its first call.
  explicit KernelServer(const ServerOptions& options = {});
  // The server moved from has no workers, and refuses calls until another is assigned to it.
  KernelServer(KernelServer&&) noexcept;
  KernelServer& operator=(KernelServer&&) noexcept;
  ~KernelServer();

  // Returns `bytes` without touching the device: the cost of the transport alone.
  std::vector<std::byte> echo(std::span<const std::byte> bytes);

  std::vector<float> gemm_f16(std::size_t m, std::size_t n, std::size_t k, std::span<const Half> a,
                              std::span<const Half> b);

  // w[m,k] is row-major; the default TilingSelector picks the tiling.
  std::vector<float> matmul(std::size_t n, std::size_t m, std::size_t k, std::span<const float> x,
                            std::span<const float> w, std::span<const float> bias);

  std::vector<std::int32_t> qgemm_i8(std::size_t m, std::size_t n, std::size_t k,
                                     std::span<const std::int8_t> a, float a_scale,
                                     std::span<const std::int8_t> b,
                                     std::span<const float> b_scales,
                                     std::span<const std::int32_t> bias);

  // int4_gemm with weights[n,k] in GGUF's Q4_0 blocks.
  std::vector<float> q4_0_gemm(std::size_t m, std::size_t n, std::size_t k,
                               std::span<const float> a, float a_scale,
                               std::span<const std::byte> weights);

  std::vector<float> layer_norm_rows(std::span<const float> x, std::span<const float> gamma,
                                     std::span<const float> beta, float eps);
  std::vector<float> rms_norm_rows(std::span<const float> x, std::span<const float> gamma,
                                   float eps);

  // The process id of a running worker. Waits for a call that is using it.
  std::optional<int> worker_pid(KernelType type) const;

 private:
  class Workers;
  Workers& workers();

  std::unique_ptr<Workers> workers_;
};

}  // namespace qkern::gpu
