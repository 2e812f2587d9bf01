// From the bytes that people really have to text that a strict JSON parser accepts.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace qkern::compare {

inline constexpr std::size_t kMaxFileBytes = std::size_t{256} << 20;
inline constexpr int kMaxNesting = 32;

std::string read_file(const std::filesystem::path& path);

// Decodes UTF-16 and drops a byte-order mark. A text with nothing of UTF-8 but ASCII is taken as
// Latin-1. In any other, bytes that are not valid are dropped.
std::string to_utf8(std::string bytes);

// Takes the object or array at the front of `text`, with bare NaN and Infinity turned into null,
// trailing commas dropped and control characters in strings escaped. Throws if it is cut short or
// nested too deeply.
std::string take_json_value(std::string_view& text, const std::string& source);

}  // namespace qkern::compare
