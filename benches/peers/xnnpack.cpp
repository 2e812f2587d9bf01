// XNNPACK's signed 8-bit fully connected operator, which rounds its output to int8.
#include <fmt/format.h>
#include <pthreadpool.h>
#include <xnnpack.h>

#include <cmath>
#include <stdexcept>

#include "peers/peer.hpp"

namespace qkern::bench::versus {
namespace {

void check(xnn_status status, const char* call) {
  if (status != xnn_status_success) {
    throw std::runtime_error(fmt::format("{} returned status {}", call, static_cast<int>(status)));
  }
}

// Spreads five standard deviations of a dot product of uniform int8 values over the output's range.
float output_scale(std::size_t k) {
  constexpr float kInt8Variance = 256.0F * 256.0F / 12;
  return 5 * kInt8Variance * std::sqrt(static_cast<float>(k)) / 127;
}

class FullyConnected final : public Runner {
 public:
  FullyConnected(const Problem& problem, int threads)
      : cols_(problem.n),
        scale_(output_scale(problem.k)),
        a_(problem.a_i8),
        out_(problem.m * problem.n) {
    a_.resize(a_.size() + XNN_EXTRA_BYTES);  // its kernels read past the end
    if (threads > 1) pool_.reset(pthreadpool_create(static_cast<std::size_t>(threads)));

    check(xnn_initialize(nullptr), "xnn_initialize");
    xnn_operator_t made = nullptr;
    check(xnn_create_fully_connected_nc_qs8(
              problem.k, problem.n, /*input_stride=*/problem.k, /*output_stride=*/problem.n,
              /*input_zero_point=*/0, /*input_scale=*/1, /*kernel_scale=*/1, problem.w_i8.data(),
              /*bias=*/nullptr, /*output_zero_point=*/0, scale_, -128, 127, /*flags=*/0, &made),
          "xnn_create_fully_connected_nc_qs8");
    operator_.reset(made);
    check(xnn_setup_fully_connected_nc_qs8(made, problem.m, a_.data(), out_.data(), pool_.get()),
          "xnn_setup_fully_connected_nc_qs8");
  }

  void run() override { check(xnn_run_operator(operator_.get(), pool_.get()), "xnn_run_operator"); }

  double output(std::size_t row, std::size_t col) const override {
    return out_[row * cols_ + col] * static_cast<double>(scale_);
  }

 private:
  std::size_t cols_;
  float scale_;
  Buffer<std::int8_t> a_;
  Buffer<std::int8_t> out_;
  Owned<pthreadpool, pthreadpool_destroy> pool_;
  Owned<xnn_operator, xnn_delete_operator> operator_;
};

// Rounding to a step of 5/127 deviations costs 1.1%.
constexpr double kRoundedOutputError = 0.03;

}  // namespace

Peer xnnpack_peer() {
  return {
      .start =
          [](Isa isa) { return QKERN_XNNPACK_VERSION ", 2022 interface" + unlimited_note(isa); },
      .lanes = {{Kernel::int8, "xnnpack_qs8", kRoundedOutputError, make_runner<FullyConnected>}}};
}

}  // namespace qkern::bench::versus
