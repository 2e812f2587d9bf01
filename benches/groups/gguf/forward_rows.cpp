#include "groups/gguf/forward_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "forward/pass.hpp"
#include "support/columns.hpp"
#include "support/quantile.hpp"
#include "workloads/product_row.hpp"

namespace qkern::bench::forward {
namespace {

constexpr std::size_t kMatricesNamed = 5;

double median_error(const Quality& quality) {
  std::vector<double> errors;
  errors.reserve(quality.matrix_errors.size());
  for (const MatrixError& matrix : quality.matrix_errors) errors.push_back(matrix.error);
  return median(errors);
}

std::span<const MatrixError> worst_matrices(const Quality& quality) {
  return std::span(quality.matrix_errors).first(kMatricesNamed);  // one layer has seven
}

Counters quality_counters(const Quality& quality, Activations activations) {
  if (activations == Activations::f32) return {{"perplexity", quality.f32.perplexity}};
  Counters counters{{"perplexity", quality.int8.perplexity},
                    {"kl_divergence", quality.kl_divergence},
                    {"top1_agreement", quality.top1_agreement},
                    {"median_matrix_error", median_error(quality)},
                    {"worst_matrix_error", quality.matrix_errors.front().error}};
  for (const auto& [name, error] : worst_matrices(quality)) counters["error_of_" + name] = error;
  return counters;
}

// Feeds the same tokens at the same position, again and again.
Loop feeding_loop(Pass* pass, Options options, std::size_t position,
                  std::span<const Token> tokens) {
  return [=](benchmark::State& state) {
    pass->use(options);
    pass->laps = {};
    Slices slices(state);
    while (benchmark::IterationCount left = slices.next()) {
      for (; left != 0; --left) {
        pass->rewind(position);
        pass->feed(tokens);
      }
    }
    state.counters["tokens_per_second"] = {static_cast<double>(tokens.size()),
                                           benchmark::Counter::kIsIterationInvariantRate};
    state.counters["qkern_share"] = pass->laps.qkern_share();
    for (std::size_t step = 0; step < kStepNames.size(); ++step) {
      state.counters[fmt::format("time_share_{}", kStepNames[step])] =
          pass->laps.share(static_cast<Step>(step));
    }
    return slices.taken();
  };
}

// The quality was measured in other batches and on other threads. It must be this row's too.
void check_logits(const Llama& model, Activations activations, std::span<const float> logits,
                  std::span<const float> expected) {
  const bool has_floats = std::ranges::any_of(
      model.matrices, [](const auto& matrix) { return is_float(matrix.weights->format()); });
  // Float sums change with the batch, and a later rounding to int8 can magnify their last bits.
  const double limit = activations != Activations::int8 ? 1e-3 : has_floats ? 0.1 : 0;
  const double distance = relative_distance(logits, expected);
  if (distance <= limit) return;
  throw std::runtime_error(
      fmt::format("the logits differ by {:.2g} from those of the whole text; the limit is {}",
                  distance, limit));
}

}  // namespace

std::string ForwardCase::name() const {
  return fmt::format("gguf/forward_{}/{}t/{}", activations_name(options.activations),
                     options.threads, phase == Phase::prefill ? "prefill" : "decode");
}

Llama load_llama(ModelFile& file) {
  return {file.file(),
          [&](const GgufTensor& tensor) -> const Weights& { return file.packed(tensor)[0]; }};
}

// A tied embedding is among the packed matrices already.
double own_embedding_bytes(const GgufFile& file) {
  if (file.find("output.weight") == nullptr) return 0;
  return static_cast<double>(file.tensor("token_embd.weight").bytes.size());
}

Workload feeding_workload(const Llama& model, Pass& pass, const ForwardCase& on, const Text& text,
                          std::span<const float> expected) {
  const auto prompt = text.prompt();
  const std::size_t cached = on.phase == Phase::prefill ? 0 : prompt.size() - 1;
  pass.use(on.options);
  pass.rewind(0);
  if (cached > 0) pass.feed(prompt.first(cached));
  check_logits(model, on.options.activations, pass.feed(prompt.subspan(cached)), expected);
  return noting_threads(
      {.loop = feeding_loop(&pass, on.options, cached, prompt.subspan(cached)),
       .counters = {{"text_hash", text.hash()}},
       .label = on.phase == Phase::prefill ? fmt::format("{} tokens", prompt.size())
                                           : fmt::format("token {}", prompt.size())},
      {on.options.threads});
}

Workload Study::prepare(const ForwardCase& on) {
  if (!quality_) evaluate();
  const bool int8 = on.options.activations == Activations::int8;
  Workload workload =
      feeding_workload(*model_, *pass_, on, text_, (int8 ? quality_->int8 : quality_->f32).logits);
  workload.counters.merge(quality_counters(*quality_, on.options.activations));
  return workload;
}

void Study::evaluate() {
  model_.emplace(load_llama(file_));
  text_.write_if_missing(*model_);
  quality_ = measure_quality(*model_, text_.tokens(), text_.prompt().size() - 1);
  pass_.emplace(*model_, text_.prompt().size(), Options{});
}

void Study::summarize(std::span<const Result> results, std::ostream& out) const {
  Table speeds{{"The whole model", "Tokens a second", "In qkern"}};
  for (const Result& row : results) {
    if (!row.name.starts_with("gguf/forward_") || !row.failure.empty()) continue;
    speeds.push_back({row.name, fmt::format("{:.1f}", row.counters.at("tokens_per_second")),
                      percent(row.counters.at("qkern_share"))});
  }
  if (speeds.size() == 1 || !quality_) return;
  out << '\n' << align_columns(speeds, {Align::left, Align::right, Align::right});

  const Quality& quality = *quality_;
  out << fmt::format(
      "\nOn {}\n"
      "  Perplexity       {:.3f} with f32 activations, {:.3f} with int8\n"
      "What int8 activations change, against f32 ones and the same weights\n"
      "  KL divergence    {:.2g}\n"
      "  Top-1 agreement  {:.1f}%\n"
      "\nError from int8 activations: a median of {:.2f}% over {} matrices, and most in\n",
      text_.describe("the model"), quality.f32.perplexity, quality.int8.perplexity,
      quality.kl_divergence, 100 * quality.top1_agreement, 100 * median_error(quality),
      quality.matrix_errors.size());
  for (const auto& [name, error] : worst_matrices(quality)) {
    out << fmt::format("  {:<20} {:.2f}%\n", name, 100 * error);
  }
}

}  // namespace qkern::bench::forward
