#include "groups/gguf/quality.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <stdexcept>

#include "forward/pass.hpp"
#include "groups/gguf/distribution.hpp"
#include "support/progress.hpp"

namespace qkern::bench::forward {
namespace {

constexpr Options kWithF32{.activations = Activations::f32};
constexpr Options kWithInt8{.activations = Activations::int8};

// The Gumbel-max trick: rounding changes the choice only in a near tie, so other tiers and commits
// write the same text. A walk along cumulative probabilities would not.
Token sample(std::span<const float> logits, std::mt19937& random) {
  constexpr float kTemperature = 0.8F;  // at 1, a small model soon writes nonsense
  std::vector<float> noisy(logits.begin(), logits.end());
  for (float& logit : noisy) {
    const float uniform = (static_cast<float>(random() >> 9) + 0.5F) * 0x1p-23F;
    logit -= kTemperature * std::log(-std::log(uniform));
  }
  return likeliest(noisy);
}

class RelativeDistance {
 public:
  void add(std::span<const float> actual, std::span<const float> expected) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const double value = expected[i];
      difference_ += (actual[i] - value) * (actual[i] - value);
      size_ += value * value;
    }
  }

  [[nodiscard]] double value() const {
    return difference_ == 0 ? 0 : std::sqrt(difference_ / size_);
  }

 private:
  double difference_ = 0;
  double size_ = 0;
};

void add_int8_activation_error(const Weights& weights, std::span<const float> input,
                               RelativeDistance& error) {
  const std::size_t m = input.size() / weights.cols();
  std::vector<float> exact(m * weights.rows());
  std::vector<float> rounded(exact.size());
  matmul(weights, input, m, exact, {}, kWithF32);
  matmul(weights, input, m, rounded, {}, kWithInt8);
  error.add(rounded, exact);
}

}  // namespace

std::span<const float> logits_at(std::span<const float> batch, std::size_t first_position,
                                 std::size_t position, std::size_t vocabulary) {
  const auto logits = batch.subspan((position - first_position) * vocabulary, vocabulary);
  if (std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); })) return logits;
  throw std::runtime_error(fmt::format("the logits after token {} are not finite", position + 1));
}

std::vector<Token> sample_text(const Llama& model, std::size_t length) {
  Pass pass(model, length, kWithF32);
  std::mt19937 random(1);
  std::vector<Token> text{model.architecture.first_token};
  while (text.size() < length) {
    show_progress(fmt::format("Writing a text: token {} of {}", text.size(), length));
    text.push_back(sample(pass.feed(std::span(text).last(1)), random));
  }
  return text;
}

double working_bytes(const Architecture& architecture, std::size_t tokens) {
  // Two passes have keys and values, and they and the observer four sets of logits.
  const auto cached = static_cast<double>(architecture.layers * architecture.kv_width());
  const auto logits = static_cast<double>(kBatchTokens * architecture.vocabulary);
  return 4 * sizeof(float) * (static_cast<double>(tokens) * cached + logits);
}

Quality measure_quality(const Llama& model, std::span<const Token> text,
                        std::size_t kept_position) {
  Pass f32_pass(model, text.size(), kWithF32);
  Pass int8_pass(model, text.size(), kWithInt8);
  std::map<const Weights*, RelativeDistance> errors;
  f32_pass.observer = [&](const Weights& weights, std::span<const float> input) {
    add_int8_activation_error(weights, input, errors[&weights]);
  };

  Quality quality;
  double f32_surprise = 0;
  double int8_surprise = 0;
  for (std::size_t first = 0; first < text.size(); first += kBatchTokens) {
    const auto batch = text.subspan(first, std::min(kBatchTokens, text.size() - first));
    show_progress(fmt::format("Measuring accuracy: token {} of {}", first, text.size()));
    if (first >= kObservedTokens) f32_pass.observer = nullptr;
    const auto f32_batch = f32_pass.feed(batch, Logits::of_every_token);
    const auto int8_batch = int8_pass.feed(batch, Logits::of_every_token);
    for (std::size_t position = first; position < first + batch.size(); ++position) {
      const auto f32 = logits_at(f32_batch, first, position, model.architecture.vocabulary);
      const auto int8 = logits_at(int8_batch, first, position, model.architecture.vocabulary);
      if (position == kept_position) {
        quality.f32.logits.assign(f32.begin(), f32.end());
        quality.int8.logits.assign(int8.begin(), int8.end());
      }
      if (position + 1 == text.size()) break;

      const Distribution exact(f32);
      const Distribution rounded(int8);
      f32_surprise -= exact.log_probability(text[position + 1]);
      int8_surprise -= rounded.log_probability(text[position + 1]);
      quality.kl_divergence += exact.divergence_to(rounded);
      quality.top1_agreement += likeliest(f32) == likeliest(int8) ? 1 : 0;
    }
  }
  const auto predictions = static_cast<double>(text.size() - 1);
  quality.f32.perplexity = std::exp(f32_surprise / predictions);
  quality.int8.perplexity = std::exp(int8_surprise / predictions);
  quality.kl_divergence /= predictions;
  quality.top1_agreement /= predictions;

  for (const auto& [name, weights] : model.matrices) {
    quality.matrix_errors.push_back({name, errors.at(weights).value()});
  }
  std::ranges::stable_sort(quality.matrix_errors, std::greater(), &MatrixError::error);
  return quality;
}

double relative_distance(std::span<const float> actual, std::span<const float> expected) {
  RelativeDistance distance;
  distance.add(actual, expected);
  return distance.value();
}

}  // namespace qkern::bench::forward
