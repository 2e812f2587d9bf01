// Reads a GGUF file's first eight bytes, or says what the file is instead.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "qkern/gguf/cursor.hpp"

namespace qkern::detail::gguf::inline QKERN_FLAGS {

inline std::string describe_impostor(std::string_view start) {
  constexpr std::string_view kByteOrderMarkAndSpace = "\xEF\xBB\xBF \t\r\n";
  const std::string_view text =
      start.substr(std::min(start.find_first_not_of(kByteOrderMarkAndSpace), start.size()));
  if (start.empty()) return "it is empty; download it again";
  if (start.size() > 9 && start.substr(4, 6) == std::string_view("\0\0\0\0{\"", 6)) {
    return "it is a safetensors file, which must be converted to GGUF";
  }
  if (text.starts_with("version https://git-lfs")) {
    return "it is a Git LFS pointer, not the model; run `git lfs pull` in its repository";
  }
  if (text.starts_with('<')) {
    return "it is a web page (HTML), not the model; download the file that the page links to";
  }
  if (start.starts_with("lmgg") || start.starts_with("fmgg") || start.starts_with("tjgg")) {
    return "it is in the GGML format that came before GGUF, and must be converted";
  }
  if (start.starts_with("PK\3\4") || start.starts_with("\x1F\x8B")) {
    return "it is a zip or gzip archive, not a GGUF file";
  }
  if (start.find_first_not_of('\0') == std::string_view::npos) {
    return "it starts with zeros, as an unfinished download may; download it again";
  }
  return "it is not a GGUF file: it starts with " + in_quotes(start.substr(0, 40));
}

inline void read_signature(Cursor& cursor, std::string_view file) {
  constexpr std::string_view kMagic = "GGUF";
  const std::string_view start = as_text(cursor.rest()).substr(0, 1024);
  if (start.empty() || !kMagic.starts_with(start.substr(0, kMagic.size()))) {
    refuse(file, describe_impostor(start));
  }
  cursor.take(kMagic.size());
  const auto version = cursor.read<std::uint32_t>();
  if (version == 2 || version == 3) return;
  if (version != 0 && version % (1U << 24) == 0) {
    refuse(file, "it is a big-endian GGUF file; get the little-endian one");
  }
  refuse(file, "it has GGUF version ", version, ", expected 2 or 3");
}

}  // namespace qkern::detail::gguf::inline QKERN_FLAGS
