// --tokens and --prompt-length: the text that a whole model runs on.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "groups/gguf/quality.hpp"
#include "harness/group.hpp"

namespace qkern::bench::forward {

std::vector<Flag> text_flags();

/// The name of the first of those flags that was given, or nothing.
std::string given_text_flag();

class Text {
 public:
  /// What the flags ask for. Throws UsageError if the model cannot take it.
  explicit Text(const Architecture& model);

  /// Without --tokens there are none until the `author` has written them.
  void write_if_missing(const Llama& author);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<const Token> tokens() const { return tokens_; }
  /// The start that is timed.
  [[nodiscard]] std::span<const Token> prompt() const { return tokens().first(prompt_size_); }
  [[nodiscard]] double hash() const;

  /// For a result file's context.
  [[nodiscard]] static std::string source();
  /// "128 tokens that <author> wrote"
  [[nodiscard]] std::string describe(const std::string& author) const;

 private:
  std::vector<Token> tokens_;
  std::size_t size_ = 0;
  std::size_t prompt_size_ = 0;
};

}  // namespace qkern::bench::forward
