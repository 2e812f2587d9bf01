// The forward pass: tokens in, logits out, on qkern's public API.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <span>
#include <vector>

#include <qkern/matmul.hpp>

#include "forward/attention.hpp"
#include "forward/laps.hpp"
#include "forward/model.hpp"

namespace qkern::forward {

enum class Logits { of_last_token, of_every_token };

/// One text's way through a model, which must outlive it.
class Pass {
 public:
  /// `capacity` is the most tokens that the text will have.
  Pass(const Llama& model, std::size_t capacity, Options options);

  /// Appends tokens to the text: many to prefill, one to decode. The logits, a vocabulary's worth
  /// for each token asked for, last until the next call.
  std::span<const float> feed(std::span<const Token> tokens, Logits wanted = Logits::of_last_token);

  /// Forgets the tokens from `position` on.
  void rewind(std::size_t position) { position_ = std::min(position_, position); }

  /// For the tokens from now on.
  void use(Options options) { options_ = options; }

  Laps laps;
  /// If set, a pass with f32 activations shows it each matrix and that matrix's input.
  std::function<void(const Weights&, std::span<const float>)> observer;

 private:
  void embed(std::span<const Token> tokens);
  void attend(std::size_t index);
  void feed_forward(const Layer& layer);
  void project_normed(std::span<const float> x, std::span<const float> gamma,
                      std::initializer_list<Projection> projections);
  void add_to_residual(const Weights& weights, std::span<const float> input);

  const Llama& model_;
  std::size_t capacity_;
  Options options_;
  Attention attention_;
  std::size_t position_ = 0;

  // A row for each token being fed. They keep their memory, so decoding allocates nothing.
  std::vector<float> residual_, normed_, queries_, keys_, values_, attended_, gate_, up_, logits_;
  QuantizedActivations quantized_;
};

}  // namespace qkern::forward
