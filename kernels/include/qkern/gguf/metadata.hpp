// A GGUF file's keys and values. A value stays in the file until it is asked for, by type.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "qkern/gguf/cursor.hpp"

namespace qkern::detail::gguf {
inline namespace QKERN_RELEASE {

enum class ValueType { u8, i8, u16, i16, u32, i32, f32, boolean, string, array, u64, i64, f64 };

struct Value {
  ValueType type;
  std::span<const std::byte> bytes;
};
using Metadata = std::map<std::string_view, Value>;

}  // namespace QKERN_RELEASE

inline namespace QKERN_FLAGS {

inline ValueType read_value_type(Cursor& cursor) {
  const auto id = cursor.read<std::uint32_t>();
  if (id > static_cast<std::uint32_t>(ValueType::f64)) {
    cursor.refuse("has the unknown value type ", id);
  }
  return static_cast<ValueType>(id);
}

/// The size of a number, or of an empty string or array.
inline std::size_t least_bytes(ValueType type) noexcept {
  constexpr std::array<std::size_t, 13> kBytes{1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};
  return kBytes[static_cast<std::size_t>(type)];
}

inline const char* kind_of(ValueType type) noexcept {
  if (type == ValueType::f32 || type == ValueType::f64) return "a floating-point number";
  if (type == ValueType::boolean) return "a bool";
  if (type == ValueType::string) return "a string";
  return type == ValueType::array ? "an array" : "an integer";
}

inline void skip_values(Cursor& cursor, ValueType type, std::size_t count, std::size_t level = 0) {
  if (type == ValueType::string) {
    for (; count != 0; --count) cursor.read_text(kStringBytes);
  } else if (type == ValueType::array) {
    cursor.require_within(level + 1, kArrayLevels);
    for (; count != 0; --count) {
      const ValueType element = read_value_type(cursor);
      const std::size_t length = cursor.read_count(kArrayElements, least_bytes(element));
      skip_values(cursor, element, length, level + 1);
    }
  } else {
    cursor.take(count * least_bytes(type));
  }
}

inline Metadata read_metadata(Cursor& cursor, std::size_t keys) {
  Metadata metadata;
  for (; keys != 0; --keys) {
    cursor.enter("a metadata key");
    const std::string_view key = cursor.read_text(kNameBytes);
    cursor.enter("metadata key", key);
    const ValueType type = read_value_type(cursor);
    const std::span<const std::byte> start = cursor.rest();
    skip_values(cursor, type, 1);
    const Value value{type, start.first(start.size() - cursor.rest().size())};
    if (!metadata.emplace(key, value).second) cursor.refuse("occurs twice");
  }
  return metadata;
}

template <class T, class Stored>
T read_integer_as(Cursor& cursor) {
  const auto stored = cursor.read<Stored>();
  if constexpr (std::is_integral_v<T>) {
    if (!std::in_range<T>(stored)) cursor.refuse("is ", stored, ", which is out of range");
  }
  return static_cast<T>(stored);
}

template <class T>
T read_number(Cursor& cursor, ValueType type) {
  if (type == ValueType::u8) return read_integer_as<T, std::uint8_t>(cursor);
  if (type == ValueType::i8) return read_integer_as<T, std::int8_t>(cursor);
  if (type == ValueType::u16) return read_integer_as<T, std::uint16_t>(cursor);
  if (type == ValueType::i16) return read_integer_as<T, std::int16_t>(cursor);
  if (type == ValueType::u32) return read_integer_as<T, std::uint32_t>(cursor);
  if (type == ValueType::i32) return read_integer_as<T, std::int32_t>(cursor);
  if (type == ValueType::u64) return read_integer_as<T, std::uint64_t>(cursor);
  if (type == ValueType::i64) return read_integer_as<T, std::int64_t>(cursor);
  if constexpr (std::is_floating_point_v<T>) {
    if (type == ValueType::f32) return static_cast<T>(cursor.read<float>());
    if (type == ValueType::f64) return static_cast<T>(cursor.read<double>());
  }
  cursor.refuse("holds ", kind_of(type), ", expected ",
                std::is_integral_v<T> ? "an integer" : "a number");
}

template <class T>
T read_value(Cursor& cursor, ValueType type) {
  const auto require = [&](ValueType expected) {
    if (type != expected) cursor.refuse("holds ", kind_of(type), ", expected ", kind_of(expected));
  };
  if constexpr (std::is_same_v<T, bool>) {
    require(ValueType::boolean);
    return cursor.read<std::uint8_t>() != 0;
  } else if constexpr (std::is_arithmetic_v<T>) {
    return read_number<T>(cursor, type);
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    require(ValueType::string);
    return cursor.read_text(kStringBytes);
  } else {
    using Element = typename T::value_type;
    static_assert(std::is_same_v<T, std::vector<Element>>,
                  "expected bool, a number, std::string_view or a std::vector of them");
    require(ValueType::array);
    const ValueType element = read_value_type(cursor);
    T values;
    for (std::size_t left = cursor.read_count(kArrayElements, 1); left != 0; --left) {
      values.push_back(read_value<Element>(cursor, element));
    }
    return values;
  }
}

template <class T>
std::optional<T> find_value(const Metadata& metadata, std::string_view key, std::string_view file) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) return std::nullopt;
  Cursor cursor(found->second.bytes, file);
  cursor.enter("metadata key", key);
  return read_value<T>(cursor, found->second.type);
}

}  // namespace QKERN_FLAGS
}  // namespace qkern::detail::gguf
