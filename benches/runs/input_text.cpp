#include "runs/input_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "runs/run.hpp"

namespace qkern::compare {
namespace {

void append_utf8(std::string& text, char32_t code) {
  constexpr std::array<char32_t, 4> kLeads{0x00, 0xc0, 0xe0, 0xf0};
  const std::size_t trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeads[trailing] | code >> (6 * trailing));
  for (std::size_t i = trailing; i-- > 0;) {
    text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
  }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    const auto high = static_cast<unsigned char>(bytes[at + (big_endian ? 0 : 1)]);
    const auto low = static_cast<unsigned char>(bytes[at + (big_endian ? 1 : 0)]);
    return static_cast<char32_t>(high << 8 | low);
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >> 10 == 0x36 && at + 3 < bytes.size() && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, code);
  }
  return text;
}

// The length of the multi-byte sequence at the front of `text`, or 0 if there is none.
std::size_t sequence_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (std::size_t i = 1; i < length; ++i) {
    if (i == text.size() || (text[i] & 0xc0) != 0x80) return 0;
  }
  return length;
}

// The length of the spelling of NaN or infinity at the front of `text`, or 0 if there is none.
std::size_t non_finite_length(std::string_view text) {
  const std::size_t sign = text.front() == '-' ? 1 : 0;
  for (const std::string_view word : {"NaN", "nan", "Infinity", "inf"}) {
    if (text.substr(sign).starts_with(word)) return sign + word.size();
  }
  return 0;
}

// Deleting the last result by hand leaves one behind.
void drop_trailing_comma(std::string& json) {
  const std::size_t last = json.find_last_not_of(" \t\r\n");
  if (json[last] == ',') json[last] = ' ';
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  const auto too_large = [&] {
    return InputError(path, fmt::format("larger than the limit of {} MiB", kMaxFileBytes >> 20));
  };
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(path, std::strerror(errno));
  if (is_regular_file(path) && file_size(path) > kMaxFileBytes) throw too_large();

  std::string bytes;
  std::array<char, 65536> block;
  while (file.read(block.data(), block.size()).gcount() > 0) {
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (bytes.size() > kMaxFileBytes) throw too_large();  // a pipe has no size to ask for
  }
  if (file.bad()) throw InputError(path, std::strerror(errno));
  return bytes;
}

std::string to_utf8(std::string bytes) {
  if (bytes.size() >= 2) {
    // Without a mark, UTF-16 shows in the zero half of its first character.
    const bool big_endian = bytes.starts_with("\xfe\xff") || bytes[0] == '\0';
    const bool little_endian = bytes.starts_with("\xff\xfe") || bytes[1] == '\0';
    if (big_endian || little_endian) bytes = from_utf16(bytes, big_endian);
  }
  std::string_view rest = bytes;
  while (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);

  std::string text;
  text.reserve(rest.size());
  while (!rest.empty()) {
    const auto ascii = static_cast<std::size_t>(
        std::find_if(rest.begin(), rest.end(), [](char c) { return (c & 0x80) != 0; }) -
        rest.begin());
    text.append(rest, 0, ascii);
    rest.remove_prefix(ascii);
    if (rest.empty()) break;
    const std::size_t length = sequence_length(rest);
    if (length == 0) {
      append_utf8(text, static_cast<unsigned char>(rest.front()));
    } else {
      text.append(rest, 0, length);
    }
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string take_json_value(std::string_view& text, const std::string& source) {
  std::string json;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      if (static_cast<unsigned char>(c) < 0x20 && c != '\n') {
        json += fmt::format("\\u{:04x}", static_cast<int>(c));
        continue;
      }
      json += c;
      if (c == '\\' && ++at < text.size()) json += text[at];
      in_string = c != '"';
      continue;
    }
    if (const std::size_t length = c == '-' || c >= 'I' ? non_finite_length(text.substr(at)) : 0) {
      json += "null";
      at += length - 1;
      continue;
    }
    if (c == '}' || c == ']') drop_trailing_comma(json);
    json += c;
    in_string = c == '"';
    if ((c == '{' || c == '[') && ++depth > kMaxNesting) {
      throw InputError(source, fmt::format("nested deeper than the limit of {}", kMaxNesting));
    }
    if ((c == '}' || c == ']') && --depth == 0) {
      text.remove_prefix(at + 1);
      return json;
    }
  }
  throw InputError(source, "truncated: the JSON stops before its end. Did the run finish?");
}

}  // namespace qkern::compare
