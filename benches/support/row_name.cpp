#include "support/row_name.hpp"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "support/text.hpp"

namespace qkern::bench {
namespace {

// 0 unless all of the text is a number.
std::size_t count_in(std::string_view text) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (end != text.data() + text.size()) return 0;
  return error == std::errc::result_out_of_range ? SIZE_MAX : count;
}

std::string joined(const std::string& left, const std::string& right) {
  return left + (left.empty() || right.empty() ? "" : "_") + right;
}

// From the end, since a lane's name is the user's and can hold any character.
Mode take_mode(std::string_view& variant) {
  const auto last_word = [&] { return variant.substr(variant.rfind('_') + 1); };
  const auto drop_word = [&] {
    variant.remove_suffix(std::min(variant.size(), last_word().size() + 1));
  };
  Mode mode{Mode::kUnsaid, Cache::unsaid};
  if (last_word() == "hot" || last_word() == "cold") {
    mode.cache = last_word() == "hot" ? Cache::hot : Cache::cold;
    drop_word();
  }
  const std::string_view word = last_word();
  const std::size_t count = word.ends_with('t') ? count_in(word.substr(0, word.size() - 1)) : 0;
  if (word == "mt" || count > 0) {
    mode.threads = static_cast<int>(count);
    drop_word();
  }
  return mode;
}

}  // namespace

std::string Shape::name() const {
  return n == 0 ? std::to_string(m) : fmt::format("{}x{}x{}", m, n, k);
}

std::optional<Shape> Shape::parse(std::string_view text) {
  std::vector<std::size_t> sizes;
  for (const std::string_view part : split(text, 'x')) {
    if (sizes.emplace_back(count_in(part)) == 0) return std::nullopt;
  }
  if (sizes.size() == 1) return Shape{sizes[0]};
  return sizes.size() == 3 ? std::optional(Shape{sizes[0], sizes[1], sizes[2]}) : std::nullopt;
}

std::string Mode::name() const {
  const std::string count = threads == kAllThreads ? "m" : std::to_string(threads);
  return joined(threads == kUnsaid ? "" : count + 't', cache == Cache::unsaid ? ""
                                                       : is_cold()            ? "cold"
                                                                              : "hot");
}

RowName RowName::in_lane(std::string other) const {
  return {group, subject, std::move(other), mode, shape};
}

std::string RowName::text() const {
  return fmt::format("{}/{}/{}/{}", group, subject, joined(lane, mode.name()), shape.name());
}

std::optional<RowName> RowName::parse(std::string_view name) {
  if (name.ends_with("/real_time") || name.ends_with("/manual_time")) {
    name = name.substr(0, name.rfind('/'));
  }
  const std::vector<std::string_view> parts = split(name, '/');
  const std::size_t subject = parts[0] == "gpu" && parts.size() > 4 ? 2 : 1;
  const std::optional<Shape> shape = Shape::parse(parts.back());
  if (parts.size() < 4 || !shape) return std::nullopt;

  std::string_view lane(parts[subject + 1].data(), parts.back().data() - 1);
  const Mode mode = take_mode(lane);
  const RowName row{std::string(name.data(), parts[subject].data() - 1),
                    std::string(parts[subject]), std::string(lane), mode, *shape};
  return row.text() == name ? std::optional(row) : std::nullopt;
}

}  // namespace qkern::bench
