#include "support/filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <string_view>
#include <vector>

#include "support/usage_error.hpp"

namespace qkern::bench {
namespace {

constexpr std::size_t kDeepestNesting = 100;
constexpr std::size_t kLongestFilter = 16'384;
constexpr std::size_t kMostOperators = 2048;

// The characters in the escape, [set], {count} or single character that `rest` starts with.
std::size_t token_length(std::string_view rest) {
  std::size_t last = 0;
  if (rest[0] == '\\') last = 1;
  if (rest[0] == '[') last = rest.find(']', rest.starts_with("[^") ? 3 : 2);
  if (rest[0] == '{') last = rest.find('}');
  return last < rest.size() ? last + 1 : 1;
}

// How many copies of what it follows a token is compiled to: x+ is xx*, and x{2,} is xxx*.
std::size_t copies_made_by(std::string_view token) {
  if (token == "+") return 2;
  if (!token.starts_with('{')) return 1;
  const bool is_open = token.ends_with(",}");
  const std::string_view digits = token.substr(is_open ? 1 : token.find_last_of("{,") + 1);
  std::size_t count = kLongestFilter;
  std::from_chars(digits.data(), digits.data() + digits.size(), count);
  return std::clamp<std::size_t>(count, 1, kLongestFilter) + (is_open ? 1 : 0);
}

void require_at_most(std::size_t count, std::size_t limit, std::string_view things) {
  if (count > limit) throw UsageError(fmt::format("the filter has over {} {}", limit, things));
}

// regcomp and std::regex recurse on nesting and on length, and write out every repeat. They run out
// of stack, memory or time with no error of their own.
void require_within_limits(std::string_view pattern) {
  struct Size {
    std::size_t characters = 0;
    std::size_t operators = 0;
  };
  Size size;
  Size before_operand;  // of the repeat that may come next
  std::vector<Size> open_groups;
  while (!pattern.empty()) {
    const std::string_view token = pattern.substr(0, token_length(pattern));
    pattern.remove_prefix(token.size());
    if (token.size() == 2 && token[0] == '\\' && token[1] >= '1' && token[1] <= '9') {
      throw UsageError(fmt::format(
          "the filter has the back-reference {}, which can take for ever to match", token));
    }
    if (token == "(") open_groups.push_back(size);
    if (token == ")" && !open_groups.empty()) {
      before_operand = open_groups.back();
      open_groups.pop_back();
    } else if (token.find_first_of("*+?{") != 0) {
      before_operand = size;
    }
    const std::size_t copies = copies_made_by(token);
    size.characters += (size.characters - before_operand.characters) * (copies - 1) + token.size();
    size.operators += (size.operators - before_operand.operators) * (copies - 1);
    if (token.find_first_of("*+?{(|^$") == 0) size.operators += copies;
    require_at_most(open_groups.size(), kDeepestNesting, "parentheses inside each other");
    require_at_most(size.characters, kLongestFilter, "characters, with its repeats written out");
    require_at_most(size.operators, kMostOperators, "operators, with its repeats written out");
  }
}

}  // namespace

std::string allowing_clock_suffixes(std::string_view filter) {
  std::string widened;
  while (!filter.empty()) {
    const std::string_view token = filter.substr(0, token_length(filter));
    filter.remove_prefix(token.size());
    widened += token == "$" ? "(/(real|manual|process)_time)*$" : token;
  }
  return widened;
}

Filter::Filter(const std::string& text) : text_(text), negated_(text.starts_with('-')) {
  const std::string pattern =
      text == "all" ? "." : allowing_clock_suffixes(text.substr(negated_ ? 1 : 0));
  require_within_limits(pattern);
  if (const int error = regcomp(&expression_, pattern.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> cause{};
    regerror(error, &expression_, cause.data(), cause.size());
    throw UsageError("the filter '" + text +
                     "' is not a valid regular expression: " + cause.data());
  }
}

bool Filter::selects(const std::string& name) const {
  return (regexec(&expression_, name.c_str(), 0, nullptr, 0) == 0) != negated_;
}

bool Filter::mentions(const std::string& word) const {
  const auto in_words = [](std::string text) {
    std::ranges::replace_if(
        text, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
    return ' ' + text + ' ';
  };
  return !negated_ && in_words(text_).find(in_words(word)) != std::string::npos;
}

}  // namespace qkern::bench
