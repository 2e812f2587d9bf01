#include <qkern/gpu/kernel_server.hpp>

#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "host/arguments.hpp"
#include "server/child.hpp"
#include "server/request.hpp"
#include "server/worker_locations.hpp"

namespace qkern::gpu {
namespace server {
namespace {

std::string find_worker() {
  if (const char* named = std::getenv("QKERN_GPU_WORKER"); named && *named) return named;
  std::error_code ignored;
  const std::filesystem::path installed = kInstalledWorker;
  const auto beside_program = std::filesystem::read_symlink("/proc/self/exe", ignored)
                                  .replace_filename(installed.filename());
  for (const auto& path : {beside_program, std::filesystem::path(kBuiltWorker)}) {
    if (std::filesystem::exists(path, ignored)) return path;
  }
  return installed;
}

// A limit too long to add to the clock is no limit.
Deadline deadline_after(std::chrono::milliseconds limit) {
  const Deadline now = std::chrono::steady_clock::now();
  const auto room = std::chrono::floor<std::chrono::milliseconds>(kNoDeadline - now);
  return limit < room - std::chrono::seconds(1) ? now + limit : kNoDeadline;
}

}  // namespace

// The caller's side of one kernel type's worker.
class Worker {
 public:
  // Returns a result of `result_bytes` bytes.
  Bytes call(const ServerOptions& options, const char* kernel, const Bytes& request,
             std::size_t result_bytes) {
    const std::lock_guard lock(mutex_);
    std::string cause;
    try {
      return exchange(options, kernel, request, result_bytes);
    } catch (const std::invalid_argument&) {
      throw;  // the worker's own answer, so it is still in step
    } catch (const TimedOut&) {
      cause = "exceeded its time limit of " + std::to_string(options.time_limit.count()) + " ms";
    } catch (const PipeClosed&) {
      cause = child_->stop();
    } catch (const BadFrame& error) {
      cause = std::string("was refused: ") + error.what();
    } catch (const std::system_error& error) {
      cause = std::string("could not be started: ") + error.what();
    } catch (const std::exception& error) {
      cause = error.what();
    }
    child_.reset();
    throw WorkerError("qkern::gpu::KernelServer: the " + std::string(kernel) + " worker " + cause);
  }

  std::optional<int> pid() const {
    const std::lock_guard lock(mutex_);
    return child_ ? std::optional(child_->pid()) : std::nullopt;
  }

 private:
  void start(const ServerOptions& options, const char* kernel, Deadline deadline) {
    const std::string& program = options.worker;
    child_ = std::make_unique<Child>(program, kernel, options.device);
    const Frame hello = read_frame(child_->replies(), deadline);
    if (hello.kind != FrameKind::hello) throw BadFrame("garbled frame: expected a hello");
    if (hello.text() != fingerprint()) {
      throw std::runtime_error("is stale: " + program + " has fingerprint " + hello.text() +
                               " and this program " + std::string(fingerprint()) +
                               "; build the two together");
    }
  }

  Bytes exchange(const ServerOptions& options, const char* kernel, const Bytes& request,
                 std::size_t result_bytes) {
    const Deadline deadline = deadline_after(options.time_limit);
    if (!child_) start(options, kernel, deadline);
    write_frame(child_->requests(), FrameKind::request, request, deadline);
    Frame reply = read_frame(child_->replies(), deadline);
    if (reply.kind == FrameKind::bad_argument) throw std::invalid_argument(reply.text());
    if (reply.kind == FrameKind::failure) throw std::runtime_error("failed: " + reply.text());
    if (reply.kind != FrameKind::result || reply.payload.size() != result_bytes) {
      throw BadFrame("garbled frame: expected a result of " + std::to_string(result_bytes) +
                     " bytes");
    }
    return std::move(reply.payload);
  }

  mutable std::mutex mutex_;
  std::unique_ptr<Child> child_;
};

}  // namespace server

class KernelServer::Workers {
 public:
  explicit Workers(ServerOptions options) : options_(std::move(options)) {
    if (options_.time_limit.count() <= 0) {
      Arguments("gpu::KernelServer")
          .refuse("time_limit must be positive, but is " +
                  std::to_string(options_.time_limit.count()) + " ms");
    }
    if (options_.device < 0) {
      Arguments("gpu::KernelServer")
          .refuse("device must not be negative, but is " + std::to_string(options_.device));
    }
    if (options_.worker.empty()) options_.worker = server::find_worker();
  }

  // Returns rows * cols values.
  template <class Result, class... Fields>
  std::vector<Result> call(KernelType type, std::size_t rows, std::size_t cols,
                           const Fields&... fields) {
    const Arguments check("gpu::KernelServer");
    const std::size_t count = check.product("the result", rows, cols);
    if (count > server::kMaxPayloadBytes / sizeof(Result)) {
      check.refuse("the result has " + std::to_string(count) + " values, expected at most " +
                   std::to_string(server::kMaxPayloadBytes / sizeof(Result)));
    }
    const auto index = static_cast<std::size_t>(type);
    return server::values_of<Result>(workers_[index].call(options_, server::kKernelNames[index],
                                                          server::encode_request(fields...),
                                                          count * sizeof(Result)));
  }

  std::optional<int> pid(KernelType type) const {
    return workers_.at(static_cast<std::size_t>(type)).pid();
  }

 private:
  ServerOptions options_;
  std::array<server::Worker, server::kKernelNames.size()> workers_;
};

KernelServer::KernelServer(const ServerOptions& options)
    : workers_(std::make_unique<Workers>(options)) {}
KernelServer::KernelServer(KernelServer&&) noexcept = default;
KernelServer& KernelServer::operator=(KernelServer&&) noexcept = default;
KernelServer::~KernelServer() = default;

KernelServer::Workers& KernelServer::workers() {
  if (!workers_) Arguments("gpu::KernelServer").refuse("this server has been moved from");
  return *workers_;
}

std::vector<std::byte> KernelServer::echo(std::span<const std::byte> bytes) {
  return workers().call<std::byte>(KernelType::echo, 1, bytes.size(), bytes);
}

std::vector<float> KernelServer::gemm_f16(std::size_t m, std::size_t n, std::size_t k,
                                          std::span<const Half> a, std::span<const Half> b) {
  return workers().call<float>(KernelType::gemm_f16, m, n, m, n, k, a, b);
}

std::vector<float> KernelServer::matmul(std::size_t n, std::size_t m, std::size_t k,
                                        std::span<const float> x, std::span<const float> w,
                                        std::span<const float> bias) {
  return workers().call<float>(KernelType::matmul, n, m, n, m, k, x, w, bias);
}

std::vector<std::int32_t> KernelServer::qgemm_i8(std::size_t m, std::size_t n, std::size_t k,
                                                 std::span<const std::int8_t> a, float a_scale,
                                                 std::span<const std::int8_t> b,
                                                 std::span<const float> b_scales,
                                                 std::span<const std::int32_t> bias) {
  return workers().call<std::int32_t>(KernelType::qgemm_i8, m, n, m, n, k, a, a_scale, b, b_scales,
                                      bias);
}

std::vector<float> KernelServer::q4_0_gemm(std::size_t m, std::size_t n, std::size_t k,
                                           std::span<const float> a, float a_scale,
                                           std::span<const std::byte> weights) {
  return workers().call<float>(KernelType::q4_0_gemm, m, n, m, n, k, a, a_scale, weights);
}

std::vector<float> KernelServer::layer_norm_rows(std::span<const float> x,
                                                 std::span<const float> gamma,
                                                 std::span<const float> beta, float eps) {
  return workers().call<float>(KernelType::norm, 1, x.size(), server::NormKind::layer, x, gamma,
                               beta, eps);
}

std::vector<float> KernelServer::rms_norm_rows(std::span<const float> x,
                                               std::span<const float> gamma, float eps) {
  return workers().call<float>(KernelType::norm, 1, x.size(), server::NormKind::rms, x, gamma,
                               std::span<const float>(), eps);
}

std::optional<int> KernelServer::worker_pid(KernelType type) const {
  return workers_ ? workers_->pid(type) : std::nullopt;
}

}  // namespace qkern::gpu
