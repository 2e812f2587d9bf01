#include "compare/html/product_name.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

namespace qkern::compare::html {
namespace {

std::vector<std::string_view> split_at_any(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

// 0 unless all of the text is a number.
std::uint64_t count_in(std::string_view text) {
  std::uint64_t count = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, count).ptr == end ? count : 0;
}

bool is_thread_count(std::string_view word) {
  return word == "mt" || (word.ends_with('t') && count_in(word.substr(0, word.size() - 1)) > 0);
}

// From the end, since a lane's name is the user's and may hold anything.
std::size_t start_of_mode(std::string_view variant) {
  std::vector<std::string_view> words = split_at_any(variant, "_");
  if (words.size() > 1 && (words.back() == "hot" || words.back() == "cold")) words.pop_back();
  if (!is_thread_count(words.back())) return variant.size();
  return static_cast<std::size_t>(words.back().data() - variant.data());
}

}  // namespace

std::optional<ProductName> parse_product_name(std::string_view name) {
  const std::vector<std::string_view> parts = split_at_any(name, "/");
  for (std::size_t i = parts.size() - 1; i >= 3; --i) {
    const std::vector<std::string_view> sizes = split_at_any(parts[i], "x");
    if (sizes.size() != 3 || !std::ranges::all_of(sizes, count_in)) continue;

    const std::string_view variant(parts[2].data(), parts[i].data() - 1);
    const std::size_t mode = start_of_mode(variant);
    std::string_view lane = variant.substr(0, mode);
    if (lane.ends_with('_')) lane.remove_suffix(1);
    return ProductName{.group = std::string(parts[0]),
                       .format = std::string(parts[1]),
                       .lane = std::string(lane),
                       .mode = std::string(variant.substr(mode)),
                       .m = count_in(sizes[0]),
                       .weights = std::string(parts[i].substr(sizes[0].size() + 1))};
  }
  return std::nullopt;
}

std::string group_of(std::string_view name) {
  if (const auto product = parse_product_name(name)) return product->group + "/" + product->format;
  const std::size_t slash = name.find('/');
  return std::string(slash == std::string_view::npos ? "other" : name.substr(0, slash));
}

bool names_several_threads(std::string_view name) {
  const std::optional<ProductName> product = parse_product_name(name);
  return std::ranges::any_of(
      split_at_any(product ? std::string_view(product->mode) : name, "/_"),
      [](std::string_view word) { return is_thread_count(word) && word != "1t"; });
}

}  // namespace qkern::compare::html
