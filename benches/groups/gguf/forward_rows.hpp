// gguf/forward_<activations>/<T>t/<prefill or decode>: the whole model, checked and timed.
#pragma once

#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "forward/model.hpp"
#include "forward/pass.hpp"
#include "groups/gguf/quality.hpp"
#include "harness/group.hpp"
#include "workloads/model_file.hpp"

namespace qkern::bench::forward {

enum class Phase { prefill, decode };

struct ForwardCase {
  Phase phase;
  Options options;

  [[nodiscard]] std::string name() const;
};

inline constexpr std::size_t kSampledTokens = 128;

/// The model, its text and their quality, which the first row works out for all.
class Study {
 public:
  /// With an empty `text`, the model writes its own.
  Study(ModelFile& file, std::vector<Token> text) : file_(file), text_(std::move(text)) {}

  /// The result refers to this study.
  Workload prepare(const ForwardCase& on);

  /// Speeds, if any of `results` is a row of this study, and then its quality.
  void summarize(std::span<const Result> results, std::ostream& out) const;

 private:
  void evaluate();
  [[nodiscard]] std::span<const Token> timed_text() const;
  void check_logits(const ForwardCase& on, std::span<const float> logits) const;

  ModelFile& file_;
  std::vector<Token> text_;
  bool sampled_ = text_.empty();
  std::optional<Llama> model_;
  std::optional<Quality> quality_;
  std::optional<Pass> pass_;  ///< Shared, so that alternating rows add no memory.
};

}  // namespace qkern::bench::forward
