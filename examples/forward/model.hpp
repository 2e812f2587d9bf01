// The weights of a `llama` model, by their roles.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <qkern/gguf.hpp>
#include <qkern/weights.hpp>

#include "forward/architecture.hpp"

namespace qkern::forward {

struct Layer {
  std::vector<float> attention_norm;
  const Weights& query;
  const Weights& key;
  const Weights& value;
  const Weights& attention_output;
  std::vector<float> feed_forward_norm;
  const Weights& gate;
  const Weights& up;
  const Weights& down;
};

struct Llama {
  /// Gives a tensor's packed matrix, which must outlive the model. Other rows share these.
  using Lender = std::function<const Weights&(const GgufTensor&)>;

  Llama(const GgufFile& file, const Lender& lend);

  /// Small models have one matrix for both ends.
  [[nodiscard]] const Weights& embedding() const { return own_embedding ? *own_embedding : output; }

  struct NamedMatrix {
    std::string name;  ///< The tensor's, without ".weight".
    const Weights* weights;
  };

  Architecture architecture;
  const Weights& output;
  std::vector<float> output_norm;
  std::vector<double> rope_frequencies;  ///< Radians a position, for each pair of a head's values.
  std::optional<Weights> own_embedding;
  std::vector<Layer> layers;
  std::vector<NamedMatrix> matrices;  ///< Every one that a pass multiplies by.
};

}  // namespace qkern::forward
