// Adds the forward pass's rows to gguf/, or says why it cannot.
#include <algorithm>
#include <memory>
#include <optional>

#include "groups/gguf/forward_rows.hpp"
#include "support/text.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench::forward {
namespace {

std::shared_ptr<Study> current_study;

std::vector<ForwardCase> forward_cases() {
  std::vector<ForwardCase> cases;
  for (const Activations activations : {Activations::int8, Activations::f32}) {
    for (const int threads : exact_thread_counts()) {
      for (const Phase phase : {Phase::prefill, Phase::decode}) {
        cases.push_back({phase, {.threads = threads, .activations = activations}});
      }
    }
  }
  return cases;
}

std::optional<Architecture> usable_architecture(Registry& registry, const GgufFile& file) {
  try {
    return read_architecture(file);
  } catch (const std::runtime_error& error) {  // Unsupported or GgufError
    std::vector<std::string> names;
    for (const ForwardCase& on : forward_cases()) names.push_back(on.name());
    registry.unavailable("gguf/forward", escape_controls(error.what()), names);
    return std::nullopt;
  }
}

void add_forward_rows(Registry& registry) {
  ModelFile* model = user_model();
  if (user_models().empty() && !given_text_flag().empty()) {
    throw UsageError(given_text_flag() + " needs --model=FILE.gguf");
  }
  if (model == nullptr) return;
  const std::optional<Architecture> architecture = usable_architecture(registry, model->file());
  if (!architecture) return;

  Text text(*architecture);
  model->require_room(working_bytes(*architecture, text.size()) +
                      own_embedding_bytes(model->file()));
  registry.add_context("model_text", Text::source());
  current_study = std::make_shared<Study>(*model, std::move(text));
  for (const ForwardCase& on : forward_cases()) {
    registry.add({.name = on.name(),
                  .clock = on.options.threads == 1 ? Clock::cpu : Clock::wall,
                  .prepare = [study = current_study, on] { return study->prepare(on); }});
  }
}

void summarize_forward_rows(std::span<const Result> results, std::ostream& out) {
  if (current_study) current_study->summarize(results, out);
}

const Registration kForward{{.name = "gguf",
                             .flags = text_flags(),
                             .add_rows = add_forward_rows,
                             .summarize = summarize_forward_rows}};

}  // namespace
}  // namespace qkern::bench::forward
