#include "server/handlers.hpp"

#include <qkern/gpu/matmul.hpp>
#include <qkern/gpu/norm.hpp>
#include <qkern/gpu/quantized.hpp>
#include <qkern/int4.hpp>

#include "host/arguments.hpp"

namespace qkern::gpu::server {
namespace {

// Device memory for a request's arrays. It is kept between requests and only grows, because a
// device allocation costs more than a small kernel does.
class Workspace {
 public:
  void begin_request() { next_ = 0; }

  template <class T>
  DeviceSpan<T> output(std::size_t rows, std::size_t cols) {
    const std::size_t count = Arguments("gpu::KernelServer").product("the result", rows, cols);
    if (count > kMaxPayloadBytes / sizeof(T)) throw BadFrame("oversized frame: the result");
    if (next_ == buffers_.size()) buffers_.emplace_back();
    DeviceBuffer<std::byte>& buffer = buffers_[next_++];
    if (buffer.size() < count * sizeof(T)) buffer = DeviceBuffer<std::byte>(count * sizeof(T));
    return DeviceSpan(reinterpret_cast<T*>(buffer.data()), count);
  }

  template <class T>
  DeviceSpan<const T> input(const std::vector<T>& values) {
    const DeviceSpan<T> memory = output<T>(1, values.size());
    upload(values, memory);
    return memory;
  }

 private:
  std::vector<DeviceBuffer<std::byte>> buffers_;
  std::size_t next_ = 0;
};

template <class T>
Bytes result_of(DeviceSpan<T> output) {
  Bytes bytes(output.size_bytes());
  download(DeviceSpan(reinterpret_cast<const std::byte*>(output.data()), bytes.size()), bytes);
  return bytes;
}

std::array<std::size_t, 3> read_sizes(RequestReader& request) {
  return {request.scalar<std::size_t>(), request.scalar<std::size_t>(),
          request.scalar<std::size_t>()};
}

Bytes run_echo(RequestReader& request, Workspace& /*device*/) {
  return request.array<std::byte>();
}

Bytes run_gemm_f16(RequestReader& request, Workspace& device) {
  const auto [m, n, k] = read_sizes(request);
  const auto a = device.input(request.array<Half>());
  const auto b = device.input(request.array<Half>());
  const auto c = device.output<float>(m, n);
  gemm_f16(m, n, k, a, b, c);
  return result_of(c);
}

Bytes run_matmul(RequestReader& request, Workspace& device) {
  const auto [n, m, k] = read_sizes(request);
  const auto x = device.input(request.array<float>());
  const MatmulWeights w(request.array<float>(), m, k);
  const auto bias = device.input(request.array<float>());
  const auto y = device.output<float>(n, m);
  matmul(w, x, n, bias, y);
  return result_of(y);
}

Bytes run_qgemm_i8(RequestReader& request, Workspace& device) {
  const auto [m, n, k] = read_sizes(request);
  const auto a = device.input(request.array<std::int8_t>());
  const auto a_scale = request.scalar<float>();
  const auto b = device.input(request.array<std::int8_t>());
  const auto b_scales = request.array<float>();
  const auto bias = device.input(request.array<std::int32_t>());
  for (std::size_t j = 0; j < n && j < b_scales.size(); ++j) {
    if (std::isfinite(a_scale * b_scales[j])) continue;
    Arguments("gpu::qgemm_i8")
        .finite(("a_scale * b_scales[" + std::to_string(j) + "]").c_str(), a_scale * b_scales[j]);
  }
  const auto out = device.output<std::int32_t>(m, n);
  qgemm_i8(m, n, k, a, a_scale, b, device.input(b_scales), bias, out);
  return result_of(out);
}

Bytes run_q4_0_gemm(RequestReader& request, Workspace& device) {
  const auto [m, n, k] = read_sizes(request);
  const auto a = device.input(request.array<float>());
  const auto a_scale = request.scalar<float>();
  const BlockInt4Weights weights(
      qkern::BlockInt4Weights::from_q4_0(request.array<std::byte>(), n, k, {.threads = 1}));
  const auto out = device.output<float>(m, n);
  int4_gemm(weights, a, a_scale, m, out);
  return result_of(out);
}

Bytes run_norm(RequestReader& request, Workspace& device) {
  const auto kind = request.scalar<NormKind>();
  const auto x = device.input(request.array<float>());
  const auto gamma = device.input(request.array<float>());
  const auto beta = device.input(request.array<float>());
  const auto eps = request.scalar<float>();
  const auto out = device.output<float>(1, x.size());
  if (kind == NormKind::layer) {
    layer_norm_rows(x, gamma, beta, eps, out);
  } else {
    rms_norm_rows(x, gamma, eps, out);
  }
  return result_of(out);
}

// By KernelType.
constexpr std::array kHandlers{run_echo,     run_gemm_f16,  run_matmul,
                               run_qgemm_i8, run_q4_0_gemm, run_norm};
static_assert(kHandlers.size() == kKernelNames.size());

}  // namespace

Bytes handle(KernelType type, std::span<const std::byte> payload) {
  static Workspace workspace;
  workspace.begin_request();
  RequestReader request(payload);
  Bytes result = kHandlers.at(static_cast<std::size_t>(type))(request, workspace);
  request.require_end();
  return result;
}

}  // namespace qkern::gpu::server
