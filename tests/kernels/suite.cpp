#include "kernels/suite.hpp"

#include <cmath>
#include <thread>

namespace qkern::test {

size_t Product::group() const {
  return activations == Activations::f32 ? 0 : 32;
}

double Product::tolerance() const {
  return activations == Activations::f32 ? 1e-5 : 0.006;
}

std::ostream& operator<<(std::ostream& stream, WeightClass format) {
  if (format == WeightClass::block_int4) return stream << "BlockInt4Weights";
  return stream << (format == WeightClass::int4 ? "Int4Weights" : "Int8Weights");
}

std::ostream& operator<<(std::ostream& stream, Product product) {
  return stream << product.format << (product.activations == Activations::f32 ? "/f32" : "/int8");
}

std::ostream& operator<<(std::ostream& stream, Shape shape) {
  return stream << shape.m << 'x' << shape.n << 'x' << shape.k;
}

std::vector<Shape> edge_shapes() {
  std::vector<Shape> shapes;
  for (const size_t m : {1u,  2u,  3u,  4u,  5u,  6u,  7u,  8u,  9u,  10u,
                         11u, 12u, 13u, 16u, 17u, 25u, 31u, 32u, 47u, 48u}) {
    for (const size_t edge : {2u, 8u, 16u, 24u, 32u, 48u, 64u}) {
      for (size_t n = edge - 1; n <= edge + 1; ++n) shapes.push_back({m, n, 19});
    }
  }
  for (const size_t edge : {2u, 5u, 8u, 16u, 32u, 64u, 96u, 128u, 256u, 512u, 1024u, 2048u}) {
    for (size_t k = edge - 1; k <= edge + 1; ++k) {
      shapes.push_back({1, 65, k});
      shapes.push_back({3, 9, k});
      shapes.push_back({13, 17, k});
      if (edge >= 32) shapes.push_back({49, 17, k});  // many rows may take another kernel
    }
  }
  return shapes;
}

void call_on_a_thread_and_as_it_exits(const std::function<void()>& call) {
  // MinGW frees a thread_local's memory before it calls its destructor.
  static const std::function<void()>* last_call = nullptr;
  last_call = &call;
  struct AtExit {
    ~AtExit() { (*last_call)(); }
  };
  std::thread([&] {
    thread_local const AtExit at_exit;  // made before the scratch, and so destroyed after it
    call();
  }).join();
}

size_t cols_for(WeightClass format, size_t cols) {
  return format == WeightClass::block_int4 ? (cols + 31) / 32 * 32 : cols;
}

Int8Problem random_int8_problem(Shape shape, Random& random) {
  Int8Problem problem{shape,
                      random.int8s(shape.m * shape.k),
                      0.5f,
                      random.int8s(shape.n * shape.k),
                      random.uniforms(shape.n, -3.0f, 3.0f),
                      random.integers<int32_t>(shape.n, -100000, 100000)};
  for (size_t j = 0; j < shape.n; j += 3) problem.b_scales[j] = 2.0f;
  return problem;
}

std::vector<float> random_matrix(size_t rows, size_t cols, Random& random) {
  std::vector<float> matrix;
  for (size_t row = 0; row < rows; ++row) {
    const std::vector<float> values = random.gaussians(cols, random.uniform(0.2f, 5.0f));
    matrix.insert(matrix.end(), values.begin(), values.end());
  }
  return matrix;
}

std::vector<int32_t> qgemm_unpacked(const Int8Problem& problem, Options options) {
  const auto [m, n, k] = problem.shape;
  std::vector<int32_t> out(m * n, -1);
  library::qgemm_i8_simd(m, n, k, problem.a, problem.a_scale, problem.b, problem.b_scales,
                         problem.bias, out, options);
  return out;
}

std::vector<int32_t> qgemm_packed(const Int8Problem& problem, Options options) {
  const auto [m, n, k] = problem.shape;
  std::vector<int32_t> out(m * n, -1);
  AnyWeights::from_i8(problem.b, problem.b_scales, n, k, options)
      .qgemm(problem.a, problem.a_scale, m, problem.bias, out, options);
  return out;
}

std::vector<float> multiply(const AnyWeights& weights, span<const float> a, size_t m,
                            Options options) {
  std::vector<float> out(m * weights.rows(), -12345.0f);
  weights.gemm(a, 1.0f, m, out, options);
  return out;
}

std::vector<float> dequantized(const AnyWeights& weights) {
  const size_t cols = weights.cols();
  std::vector<float> values(weights.rows() * cols, kNan);
  for (size_t row = 0; row < weights.rows(); ++row) {
    weights.dequantize_row(row, span(values).subspan(row * cols, cols));
  }
  return values;
}

testing::AssertionResult within(span<const float> actual, span<const double> expected,
                                span<const double> bounds) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, expected " << expected.size();
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!(std::fabs(actual[i] - expected[i]) <= bounds[i])) {
      return testing::AssertionFailure() << "value " << i << " is " << actual[i] << ", expected "
                                         << expected[i] << " within " << bounds[i];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace qkern::test
