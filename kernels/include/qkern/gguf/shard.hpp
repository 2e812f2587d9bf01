// One GGUF file: its header, and where in it each tensor lies.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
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

inline std::size_t padded(std::size_t bytes, std::size_t alignment) noexcept {
  return (bytes + alignment - 1) / alignment * alignment;
}

/// From the start of the data to the end of the last tensor.
inline std::size_t data_size(const Shard& shard) noexcept {
  std::size_t end = 0;
  for (const TensorEntry& tensor : shard.tensors) end = std::max(end, tensor.offset + tensor.size);
  return end;
}

/// A later shard rarely states its alignment. The `gguf` package then pads it as it does the first
/// and llama.cpp in the usual way, and the shard's size tells which.
inline std::size_t alignment_of(const Shard& shard, std::size_t of_first = kUsualAlignment) {
  if (const auto stated = shard.find<std::uint32_t>("general.alignment")) {
    if (*stated == 0) refuse(shard.name, "general.alignment is 0, expected 1 or more");
    return *stated;
  }
  const std::size_t size = padded(shard.header_size, of_first) + padded(data_size(shard), of_first);
  return size == shard.bytes.size() ? of_first : kUsualAlignment;
}

inline void place_tensors(Shard& shard, std::size_t alignment) {
  std::vector<TensorEntry*> in_file;
  in_file.reserve(shard.tensors.size());
  for (TensorEntry& tensor : shard.tensors) in_file.push_back(&tensor);
  std::stable_sort(in_file.begin(), in_file.end(), [](const auto* left, const auto* right) {
    return std::tie(left->offset, left->size) < std::tie(right->offset, right->size);
  });

  const std::size_t data = padded(shard.header_size, alignment);
  const std::size_t file_size = shard.bytes.size();
  for (std::size_t i = 0; i < in_file.size(); ++i) {
    TensorEntry& tensor = *in_file[i];
    const TensorEntry* next = i + 1 < in_file.size() ? in_file[i + 1] : nullptr;
    const std::size_t start = data + tensor.offset;
    if (tensor.offset % alignment != 0) {
      refuse(shard.name, "tensor ", in_quotes(tensor.name), " has the offset ", tensor.offset,
             ", expected a multiple of the alignment, ", alignment);
    }
    if (next != nullptr && tensor.offset + tensor.size > next->offset) {
      refuse(shard.name, "tensors ", in_quotes(tensor.name), " and ", in_quotes(next->name),
             " overlap");
    }
    // A tensor of an unknown type is taken to reach the next one, or the file's end.
    const std::size_t gap_end = next != nullptr ? data + next->offset : std::max(start, file_size);
    const std::size_t end = tensor.type.block_bytes == 0 ? gap_end : start + tensor.size;
    if (end > file_size) {
      const std::size_t expected = data + data_size(shard);
      refuse(shard.name, "it is cut off in tensor ", in_quotes(tensor.name), ": it has ", file_size,
             " bytes of ", expected, ", so ", expected - file_size,
             " are missing; download it again");
    }
    tensor.bytes = shard.bytes.subspan(start, end - start);
  }
}

}  // namespace qkern::detail::gguf::inline QKERN_FLAGS
