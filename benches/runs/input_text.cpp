#include "runs/input_text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <span>
#include <system_error>

#include "runs/run.hpp"

namespace qkern::compare {
namespace {

// Converts one encoding to UTF-8.
class Decoder {
 public:
  explicit Decoder(const char* encoding) : converter_(iconv_open("UTF-8", encoding)) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw std::system_error(errno, std::generic_category(), fmt::format("iconv {}", encoding));
    }
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { iconv_close(converter_); }

  // Returns the bytes from the first that is not valid in the encoding.
  std::span<char> append(std::span<char> bytes, std::string& text) const {
    char* in = bytes.data();
    std::size_t left = bytes.size();
    std::array<char, 4096> block;
    for (bool more = true; more;) {
      char* out = block.data();
      std::size_t room = block.size();
      more = iconv(converter_, &in, &left, &out, &room) == static_cast<std::size_t>(-1) &&
             errno == E2BIG;
      text.append(block.data(), out);
    }
    return bytes.last(left);
  }

 private:
  iconv_t converter_;
};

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
  // Without a mark, UTF-16 shows in the zero half of its first character.
  const bool big_endian = bytes.starts_with("\xfe\xff") || bytes.starts_with('\0');
  const bool wide = big_endian || bytes.starts_with("\xff\xfe") || bytes.find('\0', 1) == 1;
  const Decoder decoder(!wide ? "UTF-8" : big_endian ? "UTF-16BE" : "UTF-16LE");
  const Decoder latin1("ISO-8859-1");

  std::string text;
  for (std::span<char> rest = decoder.append(bytes, text); !rest.empty();) {
    const std::span<char> stray = rest.first(std::min<std::size_t>(wide ? 2 : 1, rest.size()));
    if (!wide) latin1.append(stray, text);
    rest = decoder.append(rest.subspan(stray.size()), text);
  }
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
