// What the GPU kernel tests share.
#pragma once

#include <gtest/gtest.h>

#include <ostream>
#include <vector>

#include <qkern/gpu.hpp>

#include "support/assertions.hpp"
#include "support/measures.hpp"
#include "support/random.hpp"

namespace qkern::test {

// A device that is there and cannot be used fails the test.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    const auto reason = gpu::unavailable_reason();
    if (!reason) return;
    ASSERT_TRUE(gpu::device_is_absent()) << *reason;
    GTEST_SKIP() << *reason;
  }

  Random random_{20240229};
};

// Calls `check` with each device as the current one.
template <class Check>
void for_each_device(const Check& check) {
  for (int device = gpu::device_count() - 1; device >= 0; --device) {
    gpu::set_current_device(device);
    check();
  }
}

// A device array that starts `offset` values into its allocation and ends with it, so that a kernel
// meets an odd alignment and AddressSanitizer sees any overrun.
template <class T>
class OnDevice {
 public:
  explicit OnDevice(const std::vector<T>& values, std::size_t offset = 0)
      : buffer_(offset + values.size()), span_(buffer_.span().subspan(offset, values.size())) {
    gpu::upload(values, span_);
  }

  operator gpu::DeviceSpan<T>() const { return span_; }
  operator gpu::DeviceSpan<const T>() const { return span_; }

  std::vector<T> to_host() const {
    std::vector<T> values(span_.size());
    gpu::download(span_, values);
    return values;
  }

 private:
  gpu::DeviceBuffer<T> buffer_;
  gpu::DeviceSpan<T> span_;
};

// out[m,n] = a[m,k] * w[n,k]^T
struct ProductCase {
  std::size_t m;
  std::size_t n;
  std::size_t k;
  std::size_t offset = 0;

  friend std::ostream& operator<<(std::ostream& out, const ProductCase& c) {
    return out << c.m << 'x' << c.n << 'x' << c.k << " at offset " << c.offset;
  }
};

// Empty sizes; GEMVs; whole tiles; tails each way; odd addresses; and, on the emulator, more rows
// and more tiles than the grid has blocks.
inline constexpr ProductCase kProductCases[] = {
    {0, 5, 8},     {5, 0, 8},       {1, 3, 0},     {6, 3, 0},       {1, 1, 1},
    {1, 9, 4500},  {1, 20, 256, 1}, {3, 17, 77},   {4, 600, 48},    {5, 7, 3},
    {32, 128, 64}, {64, 64, 128},   {33, 131, 67}, {70, 68, 96, 3}, {130, 1700, 8}};

inline std::vector<double> double_product(const ProductCase& c, const std::vector<float>& a,
                                          const std::vector<float>& w, double scale = 1,
                                          const std::vector<float>& bias = {}) {
  std::vector<double> out(c.m * c.n);
  for (std::size_t i = 0; i < out.size(); ++i) {
    double sum = 0;
    for (std::size_t k = 0; k < c.k; ++k) {
      sum += double{a[i / c.n * c.k + k]} * w[i % c.n * c.k + k];
    }
    out[i] = scale * sum + (bias.empty() ? 0 : bias[i % c.n]);
  }
  return out;
}

inline std::vector<gpu::Half> to_halves(const std::vector<float>& values) {
  std::vector<gpu::Half> halves;
  halves.reserve(values.size());
  for (const float value : values) halves.push_back(gpu::to_half(value));
  return halves;
}

}  // namespace qkern::test
