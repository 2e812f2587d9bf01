// Adds the forward pass's rows to gguf/, or says why it cannot.
#include <algorithm>
#include <memory>
#include <optional>

#include "groups/gguf/forward_rows.hpp"
#include "groups/gguf/tokens.hpp"
#include "support/result_file.hpp"
#include "support/text.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench::forward {
namespace {

std::optional<std::string> tokens_path;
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

// A tied embedding is among the packed matrices already.
double own_embedding_bytes(const GgufFile& file) {
  if (file.find("output.weight") == nullptr) return 0;
  return static_cast<double>(file.tensor("token_embd.weight").bytes.size());
}

void add_forward_rows(Registry& registry) {
  ModelFile* model = user_model();
  if (model == nullptr && tokens_path) throw UsageError("--tokens needs --model=FILE.gguf");
  if (model == nullptr) return;
  const std::optional<Architecture> architecture = usable_architecture(registry, model->file());
  if (!architecture) return;

  std::vector<Token> text;
  if (tokens_path) text = read_tokens(*tokens_path, *architecture);
  model->require_room(working_bytes(*architecture, text.empty() ? kSampledTokens : text.size()) +
                      own_embedding_bytes(model->file()));
  registry.add_context("model_text", tokens_path
                                         ? std::filesystem::path(*tokens_path).filename().string()
                                         : "sampled");
  current_study = std::make_shared<Study>(*model, std::move(text));
  for (const ForwardCase& on : forward_cases()) {
    registry.add({.name = on.name(),
                  .clock = on.options.threads == 1 ? Clock::cpu : Clock::wall,
                  .prepare = [study = current_study, on] { return study->prepare(on); }});
  }
}

void set_tokens_path(const std::string& path) {
  if (path.empty()) throw UsageError("--tokens: expected the path of a file of token ids");
  if (tokens_path) throw UsageError("--tokens: expected one file, got a second");
  tokens_path = path;
  protect_input(path);
}

void summarize_forward_rows(std::span<const Result> results, std::ostream& out) {
  if (current_study) current_study->summarize(results, out);
}

const Registration kForward{
    {.name = "gguf",
     .flags = {{.name = "--tokens",
                .value_name = "IDS.txt",
                .help = "Run the forward pass of --model on these token ids",
                .set = set_tokens_path}},
     .add_rows = add_forward_rows,
     .summarize = summarize_forward_rows}};

}  // namespace
}  // namespace qkern::bench::forward
