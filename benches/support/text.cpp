#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace qkern::bench {
namespace {

std::string html_entity(char c) {
  return c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
}

}  // namespace

std::string escape_controls(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : ' ');
    if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {
      result += fmt::format("\\u{:04x}", next);
      ++i;
    } else {
      result += text[i];
    }
  }
  return result;
}

std::string escape_html(std::string_view text) {
  std::string result;
  for (const char c : escape_controls(text)) {
    result += c == '"' ? "&quot;" : c == '\'' ? "&#39;" : html_entity(c);
  }
  return result;
}

std::string escape_markdown(std::string_view text) {
  std::string result;
  for (const char c : escape_controls(text)) {
    if (std::string_view("\\`*_[]|~#$").find(c) != std::string_view::npos) result += '\\';
    result += html_entity(c);
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

}  // namespace qkern::bench
