// One decoder layer's two norms and seven projections. Attention and the activation function are
// not qkern's, so the query stands in for the result of the first and the up projection for that
// of the second.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "workloads/product_row.hpp"

namespace qkern::bench {

struct LayerSize {
  std::size_t hidden;
  std::size_t key_value;
  std::size_t ffn;

  /// Of the query, key, value, output, gate, up and down projections.
  [[nodiscard]] std::array<Shape, 7> shapes(std::size_t m) const {
    const Shape square{m, hidden, hidden};
    const Shape narrow{m, key_value, hidden};
    const Shape widening{m, ffn, hidden};
    return {square, narrow, narrow, square, widening, widening, {m, hidden, ffn}};
  }
};

/// A layer of a model of half a billion weights, which a last-level cache can hold, and one of a
/// model of seven billion, which few can.
inline constexpr std::array<LayerSize, 2> kLayerSizes{{{896, 128, 4864}, {4096, 4096, 11008}}};

template <class Device>
class DecoderLayer {
 public:
  DecoderLayer(Device device, LayerSize size, std::size_t m)
      : device_(device),
        m_(m),
        input_(random_normal(m * size.hidden, kActivationSeed)),
        gamma_(random_uniform(size.hidden, 1, 0.5F, 1.5F)),
        attention_input_(input_.size()),
        ffn_input_(input_.size()) {
    for (const Shape shape : size.shapes(m)) outputs_.emplace_back(m * shape.n);
  }

  /// Takes the device's seven matrices.
  void run(const auto& matrices) {
    device_.rms_norm(input_, gamma_, attention_input_);
    for (std::size_t stage = 0; stage < outputs_.size(); ++stage) {
      if (stage == kGate) device_.rms_norm(outputs_[kOutput], gamma_, ffn_input_);
      device_.multiply(matrices[stage], input_of(stage), m_, outputs_[stage]);
    }
  }

  /// Checks each stage of the last run against its own input, given the host's seven matrices.
  /// Returns the largest relative error.
  [[nodiscard]] double check(const auto& weights) const {
    const auto host = [](const Floats& values) { return Device::on_host(values, values.size()); };
    const auto norm_error = [&](const Floats& x, const Floats& out) {
      return check_norm(host(x), host(gamma_), {}, kNormEps, host(out));
    };
    double error =
        std::max(norm_error(input_, attention_input_), norm_error(outputs_[kOutput], ffn_input_));
    for (std::size_t stage = 0; stage < outputs_.size(); ++stage) {
      error = std::max(error, check_product(weights[stage], host(input_of(stage)), m_,
                                            host(outputs_[stage]), device_.options));
    }
    return error;
  }

 private:
  using Floats = typename Device::Floats;
  enum Stage : std::size_t { kQuery, kKey, kValue, kOutput, kGate, kUp, kDown };

  [[nodiscard]] const Floats& input_of(std::size_t stage) const {
    if (stage == kOutput) return outputs_[kQuery];
    if (stage == kDown) return outputs_[kUp];
    return stage < kOutput ? attention_input_ : ffn_input_;
  }

  Device device_;
  std::size_t m_;
  Floats input_;
  Floats gamma_;
  Floats attention_input_;
  Floats ffn_input_;
  std::vector<Floats> outputs_;
};

}  // namespace qkern::bench
