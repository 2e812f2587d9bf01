#include "groups/gguf/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>

#include "runs/input_text.hpp"
#include "support/text.hpp"
#include "support/usage_error.hpp"

namespace qkern::bench::forward {
namespace {

constexpr std::string_view kSeparators = " \t\r\n\f\v,";

std::string_view without_outer_separators(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
  return text.substr(0, text.find_last_not_of(kSeparators) + 1);
}

// A tokenizer's batch of one text has two pairs.
std::string_view without_brackets(std::string_view text) {
  for (text = without_outer_separators(text); text.starts_with('[');) {
    if (!text.ends_with(']')) throw std::runtime_error("it starts with [ but does not end with ]");
    text = without_outer_separators(text.substr(1, text.size() - 2));
  }
  return text;
}

Token parse_token(std::string_view word, std::size_t position, std::size_t vocabulary) {
  Token token = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), token);
  if (error == std::errc() && end == word.data() + word.size() && token < vocabulary) return token;
  throw std::runtime_error(
      fmt::format("'{:.40}' at position {} (counting from 1) is not a token id: this model's are "
                  "the whole numbers from 0 to {}",
                  escape_controls(word.substr(0, 200)), position, vocabulary - 1));
}

std::vector<Token> parse_tokens(std::string_view text, const Architecture& model) {
  std::vector<Token> tokens;
  for (text = without_brackets(text); !text.empty();) {
    if (tokens.size() == model.context) {
      throw std::runtime_error(
          fmt::format("it has more ids than the model's context length of {}", model.context));
    }
    const std::string_view word = text.substr(0, text.find_first_of(kSeparators));
    tokens.push_back(parse_token(word, tokens.size() + 1, model.vocabulary));
    text = without_outer_separators(text.substr(word.size()));
  }
  if (tokens.size() >= 2) return tokens;
  throw std::runtime_error(
      fmt::format("perplexity needs at least 2 ids, and it has {}", tokens.size()));
}

}  // namespace

std::vector<Token> read_tokens(const std::filesystem::path& path, const Architecture& model) {
  std::string source = "--tokens: ";  // read_file's own messages name the file
  try {
    const std::string text = compare::to_utf8(compare::read_file(path));
    source += path.string() + ": ";
    return parse_tokens(text, model);
  } catch (const std::runtime_error& error) {
    throw UsageError(source + error.what());
  }
}

}  // namespace qkern::bench::forward
