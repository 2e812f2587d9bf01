#include "groups/gguf/fidelity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "forward/pass.hpp"
#include "groups/gguf/distribution.hpp"
#include "support/progress.hpp"
#include "support/statistics.hpp"

namespace qkern::bench::forward {
namespace {

// Some rows from all over a tensor.
std::vector<float> sample_of(const GgufTensor& tensor) {
  const std::size_t count = std::min<std::size_t>(tensor.rows, 8);
  const std::size_t row_bytes = tensor.bytes.size() / tensor.rows;
  std::vector<float> values(count * tensor.cols);
  for (std::size_t i = 0; i < count; ++i) {
    const auto bytes = tensor.bytes.subspan(i * tensor.rows / count * row_bytes, row_bytes);
    Weights::from_bytes(tensor.format.value(), bytes, 1, tensor.cols)
        .dequantize_row(0, std::span(values).subspan(i * tensor.cols, tensor.cols));
  }
  return values;
}

double dot(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Recipes leave the norms alone, but for rounding to bf16, and the finest formats change a matrix
// little. It keeps a cosine over 0.5 with its original even at one bit a weight, and has next to
// none with a stranger.
bool is_made_from(const GgufTensor& tensor, const GgufTensor& original) {
  if (tensor.rows != original.rows || tensor.cols != original.cols) return false;
  const std::vector<float> ours = sample_of(tensor);
  const std::vector<float> theirs = sample_of(original);
  if (tensor.rows == 1) return relative_distance(ours, theirs) < 0.004;
  const double bits = 8.0 *
                      static_cast<double>(std::min(tensor.bytes.size(), original.bytes.size())) /
                      static_cast<double>(tensor.rows * tensor.cols);
  if (bits > 8) return relative_distance(ours, theirs) < (bits >= 16 ? 0.005 : 0.02);
  return dot(ours, theirs) >= 0.25 * std::sqrt(dot(ours, ours) * dot(theirs, theirs));
}

// Neighbouring tokens are alike, so the interval is taken over the means of stretches.
Estimate estimate_mean(std::span<const double> values) {
  constexpr std::size_t kShortestStretch = 8;
  const std::size_t count = std::min<std::size_t>(values.size() / kShortestStretch, 32);
  if (count < 2) return {mean(values), std::numeric_limits<double>::infinity()};
  std::vector<double> means;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = i * values.size() / count;
    means.push_back(mean(values.subspan(first, (i + 1) * values.size() / count - first)));
  }
  const auto stretches = static_cast<double>(count);
  return {mean(values),
          t_critical_value(0.05, stretches - 1) * standard_deviation(means) / std::sqrt(stretches)};
}

Figure figure_within(Estimate estimate, double most) {
  return {estimate.value, std::max(estimate.value - estimate.margin, 0.0),
          std::min(estimate.value + estimate.margin, most)};
}

}  // namespace

std::string difference_between(const GgufFile& recipe, const GgufFile& reference) {
  const Architecture ours = read_architecture(recipe);
  const Architecture theirs = read_architecture(reference);
  for (const auto& [what, size] : {std::pair{"layers", &Architecture::layers},
                                   {"channels", &Architecture::width},
                                   {"heads", &Architecture::heads},
                                   {"tokens in its vocabulary", &Architecture::vocabulary}}) {
    if (ours.*size != theirs.*size)
      return fmt::format("it has {} {}, not {}", ours.*size, what, theirs.*size);
  }
  if (ours.rope_base != theirs.rope_base) return "its rotary positions differ";
  if (ours.norm_epsilon != theirs.norm_epsilon) return "its norms' epsilon differs";
  for (const auto& [file, other] : {std::pair{&recipe, &reference}, {&reference, &recipe}}) {
    for (const GgufTensor& tensor : file->tensors()) {
      const GgufTensor* twin = other->find(tensor.name);
      if (twin != nullptr && file == &reference) continue;
      // Either file may hold a tied matrix once or twice.
      if (twin == nullptr && tensor.name == "output.weight")
        twin = other->find("token_embd.weight");
      if (twin == nullptr) return fmt::format("only one has a tensor \"{}\"", tensor.name);
      if (!is_made_from(tensor, *twin))
        return fmt::format("its tensor \"{}\" has other values", tensor.name);
    }
  }
  return "";
}

std::vector<float> predict(const Llama& model, std::span<const Token> text) {
  constexpr std::size_t kBatch = 64;
  const std::size_t vocabulary = model.architecture.vocabulary;
  text = text.first(text.size() - 1);
  Pass pass(model, text.size(), {.activations = Activations::f32});
  std::vector<float> all;
  all.reserve(text.size() * vocabulary);
  for (std::size_t first = 0; first < text.size(); first += kBatch) {
    show_progress(fmt::format("Measuring accuracy: token {} of {}", first, text.size()));
    const auto batch = text.subspan(first, std::min(kBatch, text.size() - first));
    const auto logits = pass.feed(batch, Logits::of_every_token);
    all.insert(all.end(), logits.begin(), logits.end());
  }
  return all;
}

Fidelity measure_fidelity(std::span<const float> recipe, std::span<const float> reference,
                          std::span<const Token> text) {
  const std::size_t vocabulary = reference.size() / (text.size() - 1);
  std::vector<double> surprises, extra_surprises, divergences, agreements;
  for (std::size_t position = 0; position + 1 < text.size(); ++position) {
    const auto ours = logits_at(recipe, 0, position, vocabulary);
    const auto theirs = logits_at(reference, 0, position, vocabulary);
    const Distribution rounded(ours);
    const Distribution exact(theirs);
    surprises.push_back(-exact.log_probability(text[position + 1]));
    extra_surprises.push_back(-rounded.log_probability(text[position + 1]) - surprises.back());
    divergences.push_back(exact.divergence_to(rounded));
    agreements.push_back(likeliest(ours) == likeliest(theirs) ? 1 : 0);
  }
  const double base = std::exp(mean(surprises));
  const Ratio ratio = ratio_from_log(estimate_mean(extra_surprises));
  // Even if every prediction agrees, one in a third of their number may not: the rule of three.
  Estimate agreement = estimate_mean(agreements);
  agreement.margin = std::max(agreement.margin, 3 / static_cast<double>(agreements.size()));
  return {.perplexity = {base * ratio.value, base * ratio.low, base * ratio.high},
          .kl_divergence =
              figure_within(estimate_mean(divergences), std::numeric_limits<double>::infinity()),
          .top1_agreement = figure_within(agreement, 1),
          .reference_perplexity = base};
}

}  // namespace qkern::bench::forward
