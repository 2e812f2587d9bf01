// gguf/forward_<activations>/<T>t/<prefill or decode>: the whole model, checked and timed.
#pragma once

#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "forward/model.hpp"
#include "forward/pass.hpp"
#include "groups/gguf/quality.hpp"
#include "groups/gguf/text_flags.hpp"
#include "harness/group.hpp"
#include "workloads/model_file.hpp"

namespace qkern::bench::forward {

enum class Phase { prefill, decode };

struct ForwardCase {
  Phase phase;
  Options options;

  [[nodiscard]] std::string name() const;
};

/// Packs the file, if no row has yet. The result refers to it.
Llama load_llama(ModelFile& file);

/// What that holds besides the file's packed matrices.
double own_embedding_bytes(const GgufFile& file);

/// Times a `pass` through `model` on the text's prompt. It must first give the `expected` logits,
/// which were found in other batches. The result refers to the pass and the text.
Workload feeding_workload(const Llama& model, Pass& pass, const ForwardCase& on, const Text& text,
                          std::span<const float> expected);

/// The model, its text and their quality, which the first row works out for all.
class Study {
 public:
  Study(ModelFile& file, Text text) : file_(file), text_(std::move(text)) {}

  /// The result refers to this study.
  Workload prepare(const ForwardCase& on);

  /// Speeds, if any of `results` is a row of this study, and then its quality.
  void summarize(std::span<const Result> results, std::ostream& out) const;

 private:
  void evaluate();

  ModelFile& file_;
  Text text_;
  std::optional<Llama> model_;
  std::optional<Quality> quality_;
  std::optional<Pass> pass_;  ///< Shared, so that alternating rows add no memory.
};

}  // namespace qkern::bench::forward
