// One GGUF file: its header.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "qkern/gguf/metadata.hpp"
#include "qkern/gguf/signature.hpp"
#include "qkern/gguf/tensor_types.hpp"

namespace qkern::detail::gguf::inline QKERN_FLAGS {

inline constexpr std::uint32_t kUsualAlignment = 32;

struct TensorEntry {
  std::string_view name;
  TensorType type;
  std::size_t rows, cols, matrices;
  std::size_t offset;  ///< From the start of the data.
  std::size_t size;    ///< 0 for an unknown type.
  std::span<const std::byte> bytes;
};

struct Shard {
  std::string name;
  std::shared_ptr<const void> mapping;
  std::span<const std::byte> bytes;
  std::size_t header_size = 0;
  Metadata metadata{};
  std::vector<TensorEntry> tensors{};

  template <class T>
  [[nodiscard]] std::optional<T> find(std::string_view key) const {
    return find_value<T>(metadata, key, name);
  }
};

inline TensorEntry read_tensor_entry(Cursor& cursor) {
  cursor.enter("the list of tensors");
  const std::string_view name = cursor.read_text(kNameBytes);
  cursor.enter("tensor", name);
  const auto dimensions = cursor.read<std::uint32_t>();
  cursor.require_within(dimensions, kDimensions);
  std::array<std::size_t, kDimensions.most> extents{1, 1, 1, 1};
  std::uint64_t room = kTensorValues.most;
  for (std::size_t& extent : std::span(extents).first(dimensions)) {
    extent = cursor.read<std::uint64_t>();
    room /= extent == 0 ? 1 : extent;
  }
  if (room == 0) cursor.refuse("claims more values than the limit of ", kTensorValues.most);

  const TensorType type = tensor_type(cursor.read<std::uint32_t>());
  const std::size_t cols = extents[0];
  const std::size_t rows = extents[1];
  const std::size_t matrices = extents[2] * extents[3];
  if (cols % type.block_values != 0) {
    cursor.refuse("has ", cols, " columns, but ", type.name, " needs a multiple of ",
                  type.block_values);
  }
  const auto offset = cursor.read<std::uint64_t>();
  if (offset >> 62 != 0) cursor.refuse("claims the offset ", offset, ", which no file reaches");
  const std::size_t size = cols / type.block_values * type.block_bytes * rows * matrices;
  return {name, type, rows, cols, matrices, offset, size, {}};
}

/// Leaves the tensors' bytes to place_tensors.
inline Shard read_shard(std::string name, std::span<const std::byte> bytes,
                        std::shared_ptr<const void> mapping = {}) {
  constexpr std::size_t kLeastTensorEntryBytes = 24;
  constexpr std::size_t kLeastKeyBytes = 13;
  Shard shard{std::move(name), std::move(mapping), bytes};
  Cursor cursor(bytes, shard.name);
  read_signature(cursor, shard.name);
  const std::size_t tensors = cursor.read_count(kTensors, kLeastTensorEntryBytes);
  shard.metadata = read_metadata(cursor, cursor.read_count(kKeys, kLeastKeyBytes));
  while (shard.tensors.size() < tensors) shard.tensors.push_back(read_tensor_entry(cursor));
  shard.header_size = bytes.size() - cursor.rest().size();
  return shard;
}

}  // namespace qkern::detail::gguf::inline QKERN_FLAGS
