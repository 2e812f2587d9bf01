#include "forward/pass.hpp"

#include <stdexcept>

#include <qkern/norm.hpp>

#include "forward/vector_math.hpp"

namespace qkern::forward {

Pass::Pass(const Llama& model, std::size_t capacity, Options options)
    : model_(model), capacity_(capacity), options_(options), attention_(model, capacity) {}

std::span<const float> Pass::feed(std::span<const Token> tokens, Logits wanted) {
  if (tokens.empty() || tokens.size() > capacity_ - position_) {
    throw std::invalid_argument("a pass takes at least one token, and no more than its capacity");
  }
  laps.start();
  embed(tokens);
  for (std::size_t i = 0; i < model_.layers.size(); ++i) {
    attend(i);
    feed_forward(model_.layers[i]);
  }
  position_ += tokens.size();

  const std::size_t rows = wanted == Logits::of_every_token ? tokens.size() : 1;
  logits_.resize(rows * model_.architecture.vocabulary);
  project_normed(std::span(residual_).last(rows * model_.architecture.width), model_.output_norm,
                 {{model_.output, logits_}});
  laps.finish(Step::logits);
  return logits_;
}

void Pass::embed(std::span<const Token> tokens) {
  const Architecture& a = model_.architecture;
  const std::size_t m = tokens.size();
  residual_.resize(m * a.width);
  for (auto* buffer : {&queries_, &attended_}) buffer->resize(m * a.query_width());
  for (auto* buffer : {&keys_, &values_}) buffer->resize(m * a.kv_width());
  for (auto* buffer : {&gate_, &up_}) buffer->resize(m * a.feed_forward);

  for (std::size_t i = 0; i < m; ++i) {
    model_.embedding().dequantize_row(tokens[i],
                                      std::span(residual_).subspan(i * a.width, a.width));
  }
  laps.finish(Step::embedding);
}

void Pass::attend(std::size_t index) {
  const Layer& layer = model_.layers[index];
  project_normed(residual_, layer.attention_norm,
                 {{layer.query, queries_}, {layer.key, keys_}, {layer.value, values_}});
  laps.finish(Step::qkv);

  attention_.attend(index, position_, queries_, keys_, values_, attended_);
  laps.finish(Step::attention);

  add_to_residual(layer.attention_output, attended_);
  laps.finish(Step::attention_output);
}

void Pass::feed_forward(const Layer& layer) {
  project_normed(residual_, layer.feed_forward_norm, {{layer.gate, gate_}, {layer.up, up_}});
  laps.finish(Step::gate_up);

  // A token at a time, since a loop's last few values may be rounded in another way.
  const std::size_t width = model_.architecture.feed_forward;
  for (std::size_t at = 0; at < up_.size(); at += width) {
    apply_gates(std::span(gate_).subspan(at, width), std::span(up_).subspan(at, width));
  }
  laps.finish(Step::silu);

  add_to_residual(layer.down, up_);
  laps.finish(Step::down);
}

// The matrices share one norm, one quantization and one parallel step.
void Pass::project_normed(std::span<const float> x, std::span<const float> gamma,
                          std::initializer_list<Projection> projections) {
  const float epsilon = model_.architecture.norm_epsilon;
  if (options_.activations == Activations::int8) {
    quantized_.assign_rms_norm(x, gamma, epsilon, options_);
    matmul(std::span(projections), quantized_, options_);
    return;
  }
  normed_.resize(x.size());
  rms_norm_rows(x, gamma, epsilon, normed_, options_);
  matmul(std::span(projections), normed_, x.size() / gamma.size(), options_);
  if (!observer) return;
  for (const Projection& projection : projections) observer(projection.weights, normed_);
}

void Pass::add_to_residual(const Weights& weights, std::span<const float> input) {
  matmul(weights, input, input.size() / weights.cols(), residual_, {.accumulate = true}, options_);
  if (observer) observer(weights, input);
}

}  // namespace qkern::forward
