// The forward pass of a TinyLlama as its paper gives it, in double precision and with no cache.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <span>
#include <string>
#include <valarray>
#include <vector>

#include "forward/tiny_llama.hpp"

namespace qkern::bench::forward {

class TextbookLlama {
 public:
  using Vector = std::valarray<double>;

  explicit TextbookLlama(const GgufFile& file) {
    for (const GgufTensor& tensor : file.tensors()) {
      const Weights weights = tensor.weights();
      std::vector<float> row(tensor.cols);
      auto& rows = tensors_[std::string(tensor.name.substr(0, tensor.name.rfind('.')))];
      for (std::size_t i = 0; i < tensor.rows; ++i) {
        weights.dequantize_row(i, row);
        std::ranges::copy(row, std::begin(rows.emplace_back(tensor.cols)));
      }
    }
  }

  [[nodiscard]] std::vector<Vector> logits(std::span<const Token> text) const {
    std::vector<Vector> xs;
    for (const Token token : text) xs.push_back(tensors_.at("token_embd")[token]);
    for (std::size_t layer = 0; layer < TinyLlama::kLayers; ++layer) {
      const std::string block = "blk." + std::to_string(layer) + ".";
      std::vector<Vector> keys, values;
      for (Vector& x : xs) {
        const std::size_t position = keys.size();
        const Vector a = norm(block + "attn_norm", x);
        keys.push_back(rotated(times(block + "attn_k", a), position));
        values.push_back(times(block + "attn_v", a));
        const Vector query = rotated(times(block + "attn_q", a), position);
        x += times(block + "attn_output", attention(query, keys, values));

        const Vector f = norm(block + "ffn_norm", x);
        const Vector gate = times(block + "ffn_gate", f);
        x += times(block + "ffn_down", gate / (1.0 + std::exp(-gate)) * times(block + "ffn_up", f));
      }
    }
    const char* output = tensors_.contains("output") ? "output" : "token_embd";
    for (Vector& x : xs) x = times(output, norm("output_norm", x));
    return xs;
  }

 private:
  static constexpr std::size_t kHead = TinyLlama::kHeadWidth;

  [[nodiscard]] Vector times(const std::string& name, const Vector& x) const {
    const std::vector<Vector>& rows = tensors_.at(name);
    Vector y(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) y[i] = (rows[i] * x).sum();
    return y;
  }

  [[nodiscard]] Vector norm(const std::string& name, const Vector& x) const {
    return x * tensors_.at(name)[0] /
           std::sqrt((x * x).sum() / TinyLlama::kWidth + TinyLlama::kEpsilon);
  }

  [[nodiscard]] Vector rotated(Vector x, std::size_t position) const {
    for (std::size_t i = 0; i < x.size(); i += 2) {
      double angle = static_cast<double>(position) /
                     std::pow(TinyLlama::kRopeBase, static_cast<double>(i % kHead) / kHead);
      if (tensors_.contains("rope_freqs")) angle /= tensors_.at("rope_freqs")[0][i % kHead / 2];
      const std::complex<double> turned = std::complex(x[i], x[i + 1]) * std::polar(1.0, angle);
      x[i] = turned.real();
      x[i + 1] = turned.imag();
    }
    return x;
  }

  static Vector attention(const Vector& query, const std::vector<Vector>& keys,
                          const std::vector<Vector>& values) {
    Vector out(query.size());
    for (std::size_t head = 0; head < TinyLlama::kHeads; ++head) {
      const std::slice own(head * kHead, kHead, 1);
      const std::slice shared(head * TinyLlama::kKvHeads / TinyLlama::kHeads * kHead, kHead, 1);
      Vector sum(kHead);
      double total = 0;
      for (std::size_t i = 0; i < keys.size(); ++i) {
        const double weight = std::exp((query[own] * keys[i][shared]).sum() / std::sqrt(kHead));
        sum += weight * values[i][shared];
        total += weight;
      }
      out[own] = sum / total;
    }
    return out;
  }

  std::map<std::string, std::vector<Vector>> tensors_;
};

}  // namespace qkern::bench::forward
