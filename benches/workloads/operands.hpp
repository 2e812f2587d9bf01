// The activations and outputs of products, on the CPU or on whatever else has the members of Cpu.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>

#include <qkern/matmul.hpp>
#include <qkern/norm.hpp>

#include "workloads/core_workloads.hpp"

namespace qkern::bench {

struct Cpu {
  using Floats = Buffer<float>;

  void multiply(const Weights& weights, const Floats& a, std::size_t m, Floats& out) const {
    matmul(weights, a, m, out, {}, options);
  }
  void rms_norm(const Floats& x, const Floats& gamma, Floats& out) const {
    rms_norm_rows(x, gamma, kNormEps, out, options);
  }
  static void fill(Floats& values, std::size_t count, float value) {
    std::fill_n(values.begin(), count, value);
  }
  static std::span<const float> on_host(const Floats& values, std::size_t count) {
    return std::span(values).first(count);
  }

  Options options;
};

/// Has room for any product up to `largest`, so that the rows of a model can share one.
template <class Device>
class Operands {
 public:
  explicit Operands(Shape largest)
      : a_(random_normal(largest.m * largest.k, kActivationSeed)), out_(largest.m * largest.n) {}

  void multiply(const Device& device, const auto& matrix, std::size_t m) {
    device.multiply(matrix, a_, m, out_);
  }

  /// Multiplies by the device's `matrix`, which holds `weights`, and returns the relative error.
  double check(const Device& device, const auto& matrix, const Weights& weights, std::size_t m,
               Sample sample) {
    // Another row may have left the right answer here.
    Device::fill(out_, m * weights.rows(), std::numeric_limits<float>::quiet_NaN());
    multiply(device, matrix, m);
    return check_product(weights, Device::on_host(a_, m * weights.cols()), m,
                         Device::on_host(out_, m * weights.rows()), device.options, sample);
  }

 private:
  typename Device::Floats a_;
  typename Device::Floats out_;
};

}  // namespace qkern::bench
