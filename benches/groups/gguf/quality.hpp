// How well a model predicts a text, and what int8 activations cost it.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "forward/model.hpp"

namespace qkern::bench::forward {

using namespace qkern::forward;

/// A text that the model writes itself, with f32 activations and a fixed seed.
std::vector<Token> sample_text(const Llama& model, std::size_t length);

struct MatrixError {
  std::string name;
  double error = 0;  ///< Relative L2 distance of its product with int8 activations from f32's.
};

struct Quality {
  struct Predictions {
    double perplexity = 0;
    std::vector<float> logits{};  ///< At `kept_position`.
  };

  Predictions f32{};
  Predictions int8{};
  // Means over the positions that predict a token, which is all but the last.
  double kl_divergence = 0;  ///< KL(f32 || int8), in nats.
  double top1_agreement = 0;
  std::vector<MatrixError> matrix_errors{};  ///< Worst first, on the first kObservedTokens.
};

/// A text is fed in small batches, since each token's logits take as much as half a megabyte.
inline constexpr std::size_t kBatchTokens = 8;
/// Finding the matrices' errors doubles the work, so a long text's start stands for all of it.
inline constexpr std::size_t kObservedTokens = 256;

/// What measure_quality holds for a text of that length.
double working_bytes(const Architecture& architecture, std::size_t tokens);

/// `text` has two tokens or more. Throws if a logit is not finite.
Quality measure_quality(const Llama& model, std::span<const Token> text,
                        std::size_t kept_position = 0);

/// One position's share of a batch's logits. Throws if any is not finite.
std::span<const float> logits_at(std::span<const float> batch, std::size_t first_position,
                                 std::size_t position, std::size_t vocabulary);

/// The L2 norm of the difference over that of `expected`; 0 if they are equal.
double relative_distance(std::span<const float> actual, std::span<const float> expected);

}  // namespace qkern::bench::forward
