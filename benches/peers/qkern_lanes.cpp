// qkern's own lanes. They are held to the library's promises, as its other rows are.
#include <functional>
#include <type_traits>

#include <qkern/int4.hpp>
#include <qkern/int8.hpp>
#include <qkern/norm.hpp>
#include <qkern/qgemm.hpp>

#include "peers/peer.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench::versus {
namespace {

template <class Out>
class QkernRunner : public Runner {
 public:
  QkernRunner(const Problem& problem, int threads)
      : problem_(problem), options_{.threads = threads}, out_(problem.m * problem.n) {}

  double output(std::size_t row, std::size_t col) const final {
    return out_[row * problem_.n + col];
  }

 protected:
  const Problem& problem_;
  Options options_;
  Buffer<Out> out_;
};

// Scales of 1 make the output the integer sum that the peers give; it is still scaled and rounded.
class Int8Gemm final : public QkernRunner<std::int32_t> {
 public:
  using QkernRunner::QkernRunner;

  void run() override { qgemm_i8_simd(weights_, problem_.a_i8, 1, problem_.m, {}, out_, options_); }

  double error(const Problem& problem) const override {
    check_int8_product({problem, problem.a_i8, 1, problem.w_i8, scales_}, out_);
    return 0;
  }

 private:
  Buffer<float> scales_ = Buffer<float>(problem_.n, 1);
  Int8Weights weights_ = Int8Weights::from_i8(problem_.w_i8, scales_, problem_.n, problem_.k);
};

template <class Weights>
Weights pack(const Problem& problem) {
  if constexpr (std::is_same_v<Weights, BlockInt4Weights>) {
    return Weights::from_q4_0(std::as_bytes(std::span(problem.w_q4)), problem.n, problem.k);
  } else {
    Buffer<float> values(problem.n * problem.k);
    for (std::size_t row = 0; row < problem.n; ++row) {
      problem.dequantize_q4_row(row, std::span(values).subspan(row * problem.k, problem.k));
    }
    return Weights::from_f32(values, problem.n, problem.k);
  }
}

template <class Weights, const Accuracy& kAccuracy>
class Int4Gemm final : public QkernRunner<float> {
 public:
  Int4Gemm(const Problem& problem, int threads)
      : QkernRunner(problem, threads), weights_(pack<Weights>(problem)) {
    options_.activations = kAccuracy.activations;
  }

  void run() override { int4_gemm(weights_, problem_.a_f32, 1, problem_.m, out_, options_); }

  double error(const Problem& problem) const override {
    const auto weight_row = [&](std::size_t row, std::span<float> values) {
      if constexpr (std::is_same_v<Weights, BlockInt4Weights>) {
        problem.dequantize_q4_row(row, values);
      } else {
        weights_.dequantize_row(row, values);  // one scale a row cannot hold Q4_0's values
      }
    };
    return check_float_product({problem, problem.a_f32, weight_row}, out_, kAccuracy);
  }

 private:
  Weights weights_;
};

class LayerNorm final : public QkernRunner<float> {
 public:
  using QkernRunner::QkernRunner;

  void run() override {
    layer_norm_rows(problem_.a_f32, problem_.gamma, problem_.beta, kNormEps, out_, options_);
  }
};

template <class Weights, const Accuracy& kAccuracy>
constexpr auto kInt4 = make_runner<Int4Gemm<Weights, kAccuracy>>;

}  // namespace

std::vector<Lane> qkern_lanes() {
  return {{Kernel::int8, "qkern", 0, make_runner<Int8Gemm>},
          {Kernel::int4, "qkern_block", kQuantizedError, kInt4<BlockInt4Weights, kInt8Accuracy>},
          {Kernel::int4, "qkern_row", kQuantizedError, kInt4<Int4Weights, kInt8Accuracy>},
          {Kernel::int4_f32, "qkern_block", kFloatError, kInt4<BlockInt4Weights, kF32Accuracy>},
          {Kernel::int4_f32, "qkern_row", kFloatError, kInt4<Int4Weights, kF32Accuracy>},
          {Kernel::layer_norm, "qkern", kFloatError, make_runner<LayerNorm>}};
}

}  // namespace qkern::bench::versus
