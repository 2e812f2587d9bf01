#include "forward/model.hpp"

#include <cmath>

namespace qkern::forward {
namespace {

std::vector<float> values_of(const GgufTensor& tensor) {
  std::vector<float> values(tensor.cols);
  tensor.weights().dequantize_row(0, values);
  return values;
}

std::string output_name(const GgufFile& file) {
  return file.find("output.weight") != nullptr ? "output" : "token_embd";
}

std::vector<double> rope_frequencies_of(const GgufFile& file, const Architecture& architecture) {
  const std::size_t pairs = architecture.head_width / 2;
  // Llama 3 stretches its context by slowing the slow pairs further.
  const GgufTensor* stretch = file.find("rope_freqs.weight");
  const std::vector<float> divisors =
      stretch != nullptr ? values_of(*stretch) : std::vector(pairs, 1.0F);
  std::vector<double> frequencies(pairs);
  for (std::size_t i = 0; i < pairs; ++i) {
    const double exponent = -static_cast<double>(i) / static_cast<double>(pairs);
    frequencies[i] = std::pow(architecture.rope_base, exponent) / divisors[i];
  }
  return frequencies;
}

}  // namespace

Llama::Llama(const GgufFile& file, const Lender& lend)
    : architecture(read_architecture(file)),
      output(lend(file.tensor(output_name(file) + ".weight"))),
      output_norm(values_of(file.tensor("output_norm.weight"))),
      rope_frequencies(rope_frequencies_of(file, architecture)) {
  if (output_name(file) == "output") own_embedding = file.tensor("token_embd.weight").weights();

  for (std::size_t i = 0; i < architecture.layers; ++i) {
    const std::string block = "blk." + std::to_string(i) + ".";
    const auto norm = [&](const char* name) {
      return values_of(file.tensor(block + name + ".weight"));
    };
    const auto matrix = [&](const char* name) -> const Weights& {
      const Weights& weights = lend(file.tensor(block + name + ".weight"));
      matrices.push_back({block + name, &weights});
      return weights;
    };
    layers.push_back({norm("attn_norm"), matrix("attn_q"), matrix("attn_k"), matrix("attn_v"),
                      matrix("attn_output"), norm("ffn_norm"), matrix("ffn_gate"), matrix("ffn_up"),
                      matrix("ffn_down")});
  }
  matrices.push_back({output_name(file), &output});
}

}  // namespace qkern::forward
