// What the fuzzer and its seeded version do with each input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

#include <qkern/gguf.hpp>

#include "gguf/writer.hpp"

namespace qkern::test {

/// A sound file with every kind of field in it.
inline std::string varied_file() {
  return GgufWriter(8)
      .value("general.alignment", 8U)
      .value("split.count", std::uint16_t{0})
      .value("name", "tiny")
      .value("flag", true)
      .value("epsilon", 1e-5F)
      .value("tokens", std::vector<std::string>{"a", "", "bc"})
      .value("nested", std::vector<std::vector<std::int16_t>>{{1, -2}, {}})
      .tensor("norm", kF32, {3}, std::string(12, 'n'))
      .tensor("future", kFutureType, {4, 2}, std::string(8, 'f'))
      .tensor("experts", kQ4_0, {32, 2, 2}, std::string(72, 'e'))
      .bytes();
}

template <class... Types>
void look_up_as(const GgufFile& file, std::string_view key) {
  const auto look_up = [&]<class T>() {
    try {
      static_cast<void>(file.value<T>(key));
    } catch (const GgufError&) {
      // At most a few of the types fit.
    }
  };
  (look_up.template operator()<Types>(), ...);
}

/// Whether the bytes open. Aborts if an open file breaks a promise; only a GgufError is caught.
inline bool exercise(std::span<const std::byte> bytes) {
  try {
    const GgufFile file = GgufFile::from_memory(bytes);
    for (const std::string_view key : file.keys()) {
      look_up_as<bool, std::int8_t, double, std::string_view, std::vector<std::string_view>,
                 std::vector<std::vector<std::uint64_t>>>(file, key);
    }
    for (const GgufTensor& tensor : file.tensors()) {
      const bool inside =
          tensor.bytes.data() >= bytes.data() && tensor.bytes.size() <= bytes.size() &&
          tensor.bytes.data() <= bytes.data() + (bytes.size() - tensor.bytes.size());
      const bool whole = !tensor.format ||
                         tensor.bytes.size() ==
                             file_bytes(*tensor.format, tensor.rows, tensor.cols) * tensor.matrices;
      if (!inside || !whole || file.find(tensor.name) != &tensor) std::abort();
    }
    return true;
  } catch (const GgufError&) {
    return false;
  }
}

}  // namespace qkern::test
