// The fixture that runs a test on every tier, and the shapes and data that the tests share.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <limits>
#include <ostream>
#include <string>
#include <vector>

#include "kernels/library.hpp"
#include "kernels/oracle.hpp"
#include "support/assertions.hpp"
#include "support/guarded_buffer.hpp"
#include "support/measures.hpp"
#include "support/random.hpp"

namespace qkern::test {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kFloatMax = std::numeric_limits<float>::max();
inline constexpr float kNonFinite[] = {kNan, kInfinity, -kInfinity};

// main.cpp instantiates these for each tier that the CPU supports.
class Tier : public testing::TestWithParam<Isa> {
 protected:
  static Isa isa() { return GetParam(); }
  static Options options(int threads = 1) { return {.threads = threads, .isa = isa()}; }
};
class LargeTier : public Tier {};  // too slow to emulate

// One of the float products: a class of weights and a kind of activations.
struct Product {
  WeightClass format;
  Activations activations;

  Options options(Isa isa, int threads = 1) const { return {threads, activations, isa}; }
  // The most values that may share an activation scale; 0 if they are not quantized.
  size_t group() const;
  // The promised relative L2 error on Gaussian data.
  double tolerance() const;
};

inline constexpr Product kProducts[] = {
    {WeightClass::int4, Activations::f32},       {WeightClass::int4, Activations::int8},
    {WeightClass::int8, Activations::f32},       {WeightClass::int8, Activations::int8},
    {WeightClass::block_int4, Activations::f32}, {WeightClass::block_int4, Activations::int8}};

std::ostream& operator<<(std::ostream& stream, WeightClass format);
std::ostream& operator<<(std::ostream& stream, Product product);
std::ostream& operator<<(std::ostream& stream, Shape shape);

// Sizes on either side of every tile's height and width, every step along k and every block of k.
std::vector<Shape> edge_shapes();

// The second call comes after the thread has freed its scratch memory.
void call_on_a_thread_and_as_it_exits(const std::function<void()>& call);

// The first number of columns from `cols` up that `format` accepts.
size_t cols_for(WeightClass format, size_t cols);

// Full-range values and a bias. Every third column's scale is a power of two of at least 1, where
// an error of 1 in the dot product shows.
Int8Problem random_int8_problem(Shape shape, Random& random);

// Rows of different magnitudes, so that a scale taken from the wrong row shows.
std::vector<float> random_matrix(size_t rows, size_t cols, Random& random);

std::vector<int32_t> qgemm_unpacked(const Int8Problem& problem, Options options);
std::vector<int32_t> qgemm_packed(const Int8Problem& problem, Options options);
std::vector<float> multiply(const AnyWeights& weights, span<const float> a, size_t m,
                            Options options);
std::vector<float> dequantized(const AnyWeights& weights);

// Whether |actual[i] - expected[i]| <= bounds[i] for every i.
testing::AssertionResult within(span<const float> actual, span<const double> expected,
                                span<const double> bounds);

}  // namespace qkern::test
