// The oracles share no code with the workloads, and compute in wider types.
#include "groups/compilers/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <type_traits>

#include "workloads/data.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench::compilers {
namespace {

constexpr std::size_t kLong = std::size_t{1} << 20;
constexpr std::size_t kMatmul = 192;
constexpr std::size_t kPolybench = 128;
constexpr std::size_t kQgemm = 256;
constexpr std::size_t kGemv = 1024;
constexpr std::size_t kGemvBytes = kGemv * kGemv / 2 + 12 * kGemv;  // nibbles, scales, x and y
constexpr std::size_t kNorm = 4096;

template <class T>
bool matches(T actual, T expected) {
  if constexpr (std::is_integral_v<T>) {
    return actual == expected;
  } else {
    const double tolerance = std::is_same_v<T, float> ? 1e-4 : 1e-9;
    return std::abs(actual - expected) <= tolerance * std::max(std::abs(expected), T{1});
  }
}

template <class In, class Out = In>
struct Buffers final : Fixture {
  std::size_t n = 0;
  Buffer<In> x;
  Buffer<In> y;
  Buffer<Out> expected;
  Buffer<Out> initial;  // Empty: a value that no correct result holds.
  Buffer<Out> out;

  Buffers(std::size_t size, Buffer<In> first, Buffer<In> second = {})
      : n(size), x(std::move(first)), y(std::move(second)) {}

  void reset_output() override {
    if (initial.empty()) {
      out.assign(expected.size(), std::numeric_limits<Out>::max());
    } else {
      out = initial;
    }
  }

  void run(const Entries& lane) override {
    using Function = void(std::size_t, const In*, const In*, Out*);
    reinterpret_cast<Function*>(lane.workload)(n, x.data(), y.data(), out.data());
  }

  double verify(const Entries& lane) override {
    if (lane.prepare != nullptr) {
      reinterpret_cast<void (*)(std::size_t, const In*)>(lane.prepare)(n, y.data());
    }
    reset_output();
    run(lane);
    double difference = 0;
    double size = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (!matches(out[i], expected[i])) {
        throw WrongResult(fmt::format("output {} is {}, expected {}", i, out[i], expected[i]));
      }
      difference += std::pow(static_cast<double>(out[i] - expected[i]), 2);
      size += std::pow(static_cast<double>(expected[i]), 2);
    }
    return difference == 0 ? 0 : std::sqrt(difference / size);
  }
};

// The standard fixes the generator's bits but not its distributions, so these use the bits alone.
template <class Convert>
auto seeded(std::size_t count, std::uint64_t seed, Convert convert) {
  std::mt19937_64 bits(seed);
  Buffer<decltype(convert(bits()))> values(count);
  for (auto& value : values) value = convert(bits());
  return values;
}

Buffer<double> doubles(std::size_t count, std::uint64_t seed) {
  return seeded(count, seed,
                [](std::uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-52 - 1; });
}

template <class T>
long double strided_dot(const T* a, const T* b, std::size_t b_stride, std::size_t count) {
  long double sum = 0;
  for (std::size_t i = count; i-- > 0;) sum += static_cast<long double>(a[i]) * b[i * b_stride];
  return sum;
}

std::unique_ptr<Fixture> saxpy() {
  auto f = std::make_unique<Buffers<float>>(kLong, random_uniform(kLong, 1, -1, 1),
                                            random_uniform(kLong, 2, -1, 1));
  std::transform(f->x.begin(), f->x.end(), f->y.begin(), std::back_inserter(f->expected),
                 [](double x, double y) { return static_cast<float>(y + x * 2.5); });
  return f;
}

std::unique_ptr<Fixture> dot() {
  auto f = std::make_unique<Buffers<double>>(kLong, doubles(kLong, 1), doubles(kLong, 2));
  f->expected = {static_cast<double>(strided_dot(f->x.data(), f->y.data(), 1, kLong))};
  return f;
}

// Full-range values make the sum wrap thousands of times.
std::unique_ptr<Fixture> sum() {
  auto f = std::make_unique<Buffers<std::int64_t>>(
      kLong, seeded(kLong, 1, [](std::uint64_t bits) { return static_cast<std::int64_t>(bits); }));
  f->expected = {static_cast<std::int64_t>(std::accumulate(f->x.begin(), f->x.end(), __int128{0}))};
  return f;
}

// Half of the values are clamped, at random, so a lane that branches pays for it.
std::unique_ptr<Fixture> clampsum() {
  const auto within_1000 = [](std::uint64_t bits) {
    return static_cast<std::int64_t>(bits % 2001) - 1000;
  };
  auto f = std::make_unique<Buffers<std::int64_t>>(kLong, seeded(kLong, 1, within_1000));
  f->expected = {
      std::transform_reduce(f->x.begin(), f->x.end(), std::int64_t{0}, std::plus{},
                            [](std::int64_t x) { return std::clamp<std::int64_t>(x, -500, 500); })};
  return f;
}

std::unique_ptr<Fixture> scaled_product(std::size_t n, double alpha, double beta) {
  auto f = std::make_unique<Buffers<double>>(n, doubles(n * n, 1), doubles(n * n, 2));
  const Buffer<double> c = doubles(n * n, 3);
  if (beta != 0) f->initial = c;
  for (std::size_t i = 0; i < n * n; ++i) {
    const long double product = strided_dot(&f->x[i / n * n], &f->y[i % n], n, n);
    f->expected.push_back(static_cast<double>(alpha * product + beta * c[i]));
  }
  return f;
}

std::unique_ptr<Fixture> matmul() {
  return scaled_product(kMatmul, 1, 0);
}
std::unique_ptr<Fixture> polybench_gemm() {
  return scaled_product(kPolybench, 1.5, 1.2);
}

std::unique_ptr<Fixture> stencil3() {
  constexpr std::array<double, 3> kTaps{0.25, 0.5, 0.25};
  auto f = std::make_unique<Buffers<double>>(kLong, doubles(kLong, 1));
  f->expected.assign(kLong, 0);
  for (std::size_t i = 0; i + 2 < kLong; ++i) {
    f->expected[i + 1] = static_cast<double>(strided_dot(&f->x[i], kTaps.data(), 1, 3));
  }
  return f;
}

std::unique_ptr<Fixture> qgemm_i8() {
  constexpr std::size_t n = kQgemm;
  auto f = std::make_unique<Buffers<std::int8_t, std::int32_t>>(n, random_int8(n * n, 1),
                                                                random_int8(n * n, 2));
  for (std::size_t i = 0; i < n * n; ++i) {
    const std::int8_t* row = &f->x[i / n * n];
    f->expected.push_back(std::inner_product(row, row + n, &f->y[i % n * n], 0));
  }
  return f;
}

// Weights in eighths up to 7/8 lose nothing when quantized, so the oracle needs no quantizer.
std::unique_ptr<Fixture> int4_gemv() {
  constexpr std::size_t n = kGemv;
  const auto eighths = [](std::uint64_t bits) { return (static_cast<float>(bits % 15) - 7) / 8; };
  auto f =
      std::make_unique<Buffers<float>>(n, random_uniform(n, 1, -1, 1), seeded(n * n, 2, eighths));
  for (std::size_t row = 0; row < n; ++row) {
    f->expected.push_back(static_cast<float>(strided_dot(f->x.data(), &f->y[row * n], 1, n)));
  }
  return f;
}

std::unique_ptr<Fixture> layer_norm() {
  constexpr std::size_t n = kNorm;
  auto f = std::make_unique<Buffers<float>>(n, random_uniform(n, 1, -1, 3),
                                            random_uniform(2 * n, 2, -2, 2));
  const long double mean = std::accumulate(f->x.begin(), f->x.end(), 0.0L) / n;
  const long double variance = strided_dot(f->x.data(), f->x.data(), 1, n) / n - mean * mean;
  for (std::size_t i = 0; i < n; ++i) {
    const long double normal = (f->x[i] - mean) / std::sqrt(variance + 1e-5L);
    f->expected.push_back(static_cast<float>(f->y[i] * normal + f->y[n + i]));
  }
  return f;
}

constexpr Work square_product(std::size_t n, std::size_t bytes_per_position) {
  return {2 * n * n * n, bytes_per_position * n * n};
}

}  // namespace

std::span<const WorkloadInfo> workloads() {
  using enum Kind;
  static constexpr WorkloadInfo kAll[] = {
      {"qgemm_i8", "256x256x256", square_product(kQgemm, 6), qgemm_i8, qkern_int8},
      {"int4_gemv", "1x1024x1024", {2 * kGemv * kGemv, kGemvBytes}, int4_gemv, qkern_f32},
      {"layer_norm", "1x4096x1", {7 * kNorm, 16 * kNorm}, layer_norm, qkern_f32},
      {"saxpy", "1x1048576x1", {2 * kLong, 12 * kLong}, saxpy, plain},
      {"dot", "1x1x1048576", {2 * kLong, 16 * kLong}, dot, plain},
      {"sum", "1x1x1048576", {kLong, 8 * kLong}, sum, plain},
      {"matmul", "192x192x192", square_product(kMatmul, 24), matmul, plain},
      {"polybench_gemm", "128x128x128", square_product(kPolybench, 24), polybench_gemm, in_place},
      {"stencil3", "1x1048576x1", {5 * (kLong - 2), 16 * kLong}, stencil3, plain},
      {"clampsum", "1x1x1048576", {3 * kLong, 8 * kLong}, clampsum, plain},
  };
  return kAll;
}

}  // namespace qkern::bench::compilers
