#include "runs/input_text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>
#include <utility>

#include "runs/run.hpp"

namespace qkern::compare {
namespace {

// Leaves out what is not valid in the encoding.
std::string decode(std::string& bytes, const char* encoding) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(
      iconv_open("UTF-8//IGNORE", encoding), iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  // It returns early to report that it left something out.
  for (std::size_t before = 0; std::exchange(before, left) != left;)
    iconv(converter.get(), &in, &left, &out, &room);
  text.resize(text.size() - room);
  return text;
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

  std::string bytes;
  std::array<char, 65536> block;
  while (file.read(block.data(), block.size()).gcount() > 0) {
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (bytes.starts_with("GGUF")) throw InputError(path, "a model, where text was expected");
    if (bytes.starts_with("\177ELF")) throw InputError(path, "a program, where text was expected");
    // A pipe has no size to ask for.
    if ((is_regular_file(path) ? file_size(path) : bytes.size()) > kMaxFileBytes) throw too_large();
  }
  if (file.bad()) throw InputError(path, std::strerror(errno));
  return bytes;
}

std::string to_utf8(std::string bytes) {
  // Without a mark, UTF-16 shows in the zero half of its first character.
  const bool big_endian = bytes.starts_with("\xfe\xff") || bytes.starts_with('\0');
  const bool wide = big_endian || bytes.starts_with("\xff\xfe") || bytes.find('\0', 1) == 1;
  std::string text = decode(bytes, !wide ? "UTF-8" : big_endian ? "UTF-16BE" : "UTF-16LE");
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  if (!wide && is_ascii && text.size() != bytes.size()) text = decode(bytes, "ISO-8859-1");
  std::string_view unmarked = text;
  while (unmarked.starts_with("\xef\xbb\xbf")) unmarked.remove_prefix(3);
  text.erase(0, text.size() - unmarked.size());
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
