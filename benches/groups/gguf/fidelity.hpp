// How near a recipe stays to the model that it was made from.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "groups/gguf/quality.hpp"

namespace qkern::bench::forward {

/// What shows that two files are not one model in different formats, or nothing.
std::string difference_between(const GgufFile& recipe, const GgufFile& reference);

/// The logits for each token of the text but the last, with f32 activations.
std::vector<float> predict(const Llama& model, std::span<const Token> text);

/// A mean over the predictions, and its 95% interval. With too few, that is all that it could be.
struct Figure {
  double value = 0;
  double low = 0;
  double high = 0;
};

struct Fidelity {
  /// Its interval is that of the ratio to the reference's, which leaves out how hard the text is.
  Figure perplexity;
  Figure kl_divergence;  ///< KL(reference || recipe), in nats.
  Figure top1_agreement;
  double reference_perplexity = 0;
};

/// Takes what `predict` gave for each.
Fidelity measure_fidelity(std::span<const float> recipe, std::span<const float> reference,
                          std::span<const Token> text);

}  // namespace qkern::bench::forward
