// The int8 and int4_a8 lanes of the peers that are plug-ins.
#include <algorithm>

#include "peers/peer.hpp"
#include "peers/plugins/qs8.hpp"

namespace qkern::bench::versus {
namespace {

template <class In, class Out>
class PluginRunner final : public Runner {
 public:
  // `weights` is lent only to `prepare`: these kernels copy it.
  PluginRunner(const std::shared_ptr<PluginKernel>& kernel, const char* format,
               std::span<const std::byte> weights, const Problem& problem, Buffer<In> a,
               int threads, double unit = 1)
      : cols_(problem.n),
        unit_(unit),
        a_(std::move(a)),
        out_(problem.m * problem.n),
        prepared_(kernel, {format, weights.data(), weights.size(), problem.m, problem.n, problem.k,
                           threads}) {
    a_.resize(a_.size() + 128);  // A kernel may read past the end.
  }

  void run() override {
    prepared_.run(reinterpret_cast<const float*>(a_.data()), reinterpret_cast<float*>(out_.data()));
  }

  double output(std::size_t row, std::size_t col) const override {
    return out_[row * cols_ + col] * unit_;
  }

 private:
  std::size_t cols_;
  double unit_;
  Buffer<In> a_;
  Buffer<Out> out_;
  Prepared prepared_;
};

struct Q8Block {
  static constexpr std::uint16_t kOne = 0x3C00;

  std::uint16_t half_scale = kOne;
  std::array<std::int8_t, 32> values{};
};

}  // namespace

RunnerFactory q4_0_through(std::shared_ptr<PluginKernel> kernel) {
  return [kernel = std::move(kernel)](const Problem& problem, int threads) {
    return std::make_unique<PluginRunner<float, float>>(
        kernel, "q4_0", std::as_bytes(std::span(problem.w_q4)), problem, problem.a_f32, threads);
  };
}

// Q8_0 blocks with a scale of 1 hold the int8 weights exactly. The kernel takes only f32
// activations, and quantizes them again.
RunnerFactory int8_as_q8_0_through(std::shared_ptr<PluginKernel> kernel) {
  return [kernel = std::move(kernel)](const Problem& problem, int threads) {
    Buffer<Q8Block> blocks(problem.w_i8.size() / 32);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      std::copy_n(&problem.w_i8[32 * i], 32, blocks[i].values.begin());
    }
    return std::make_unique<PluginRunner<float, float>>(
        kernel, "q8_0", std::as_bytes(std::span(blocks)), problem,
        Buffer<float>(problem.a_i8.begin(), problem.a_i8.end()), threads);
  };
}

RunnerFactory qs8_through(std::shared_ptr<PluginKernel> kernel) {
  return [kernel = std::move(kernel)](const Problem& problem, int threads) {
    return std::make_unique<PluginRunner<std::int8_t, std::int8_t>>(
        kernel, kQs8Problem, std::as_bytes(std::span(problem.w_i8)), problem, problem.a_i8, threads,
        qs8_output_scale(problem.k));
  };
}

}  // namespace qkern::bench::versus
