#include "groups/gguf/text_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "groups/gguf/tokens.hpp"
#include "support/count.hpp"
#include "support/result_file.hpp"

namespace qkern::bench::forward {
namespace {

constexpr std::size_t kUsualLength = 128;
constexpr std::size_t kLongestPrompt = std::size_t{1} << 20;

std::optional<std::string> tokens_path;
std::optional<std::size_t> prompt_length;

void set_tokens_path(const std::string& path) {
  if (path.empty()) throw UsageError("--tokens: expected the path of a file of token ids");
  if (tokens_path) throw UsageError("--tokens: expected one file, got a second");
  tokens_path = path;
  protect_input(path);
}

void set_prompt_length(const std::string& text) {
  prompt_length = parse_count("--prompt-length", text, kLongestPrompt);
}

}  // namespace

std::vector<Flag> text_flags() {
  return {{.name = "--tokens",
           .value_name = "IDS.txt",
           .help = "Run the forward pass of --model on these token ids",
           .set = set_tokens_path},
          {.name = "--prompt-length",
           .value_name = "N",
           .help = "Time that pass on a prompt of N tokens, not 128",
           .set = set_prompt_length}};
}

std::string given_text_flag() {
  return tokens_path ? "--tokens" : prompt_length ? "--prompt-length" : "";
}

Text::Text(const Architecture& model) {
  if (tokens_path) tokens_ = read_tokens(*tokens_path, model);
  size_ = tokens_path ? tokens_.size()
                      : std::min(std::max(kUsualLength, prompt_length.value_or(0)), model.context);
  prompt_size_ = prompt_length.value_or(std::min(kUsualLength, size_));
  if (prompt_size_ <= size_) return;
  throw UsageError(fmt::format("--prompt-length: {} is more than the {} tokens of {}", prompt_size_,
                               size_, tokens_path.value_or("the model's context")));
}

void Text::write_if_missing(const Llama& author) {
  if (tokens_.empty()) tokens_ = sample_text(author, size_);
}

// FNV-1a over whole tokens. Saved runs hold it, so it may never change.
double Text::hash() const {
  std::uint32_t hash = 2166136261;
  for (const Token token : tokens_) hash = (hash ^ token) * 16777619;
  return hash;
}

std::string Text::source() {
  return tokens_path ? std::filesystem::path(*tokens_path).filename().string() : "sampled";
}

std::string Text::describe(const std::string& author) const {
  return fmt::format("{} tokens {}", size_,
                     tokens_path ? "from --tokens" : "that " + author + " wrote");
}

}  // namespace qkern::bench::forward
