// Where in a file each tensor lies, and whether its type agrees with the room that it has there.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <tuple>
#include <vector>

#include "qkern/base/scalar.hpp"
#include "qkern/gguf/shard.hpp"

namespace qkern::detail::gguf::inline QKERN_FLAGS {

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

[[noreturn]] inline void refuse_room(const Shard& shard, const TensorEntry& tensor,
                                     std::size_t room, const char* cause) {
  refuse(shard.name, "tensor ", in_quotes(tensor.name), " has ", room,
         " bytes in the file, but as type ", tensor.type.id, ", ", tensor.type.name, ", with ",
         tensor.type.block_values, " weights in ", tensor.type.block_bytes, " bytes, it takes ",
         tensor.size, ": ", cause, "the file uses that number for another format");
}

/// The size of an unknown type can only be told from a `twin`, an earlier tensor of that type, or
/// else from this: rows are whole bytes, and at least a bit a weight.
inline bool seems_cut_off(const TensorEntry& last, const TensorEntry* twin, std::size_t alignment) {
  const std::size_t rows = last.rows * last.matrices;
  if (rows == 0 || last.cols == 0) return false;
  const std::size_t slack = alignment + 64;  // for padding, and a scale for the whole tensor
  const std::size_t row_bytes = last.bytes.size() / rows;
  if (twin == nullptr) return row_bytes < last.cols / 8 || last.bytes.size() % rows >= slack;
  const std::size_t twin_rows = twin->rows * twin->matrices;
  const std::size_t least_row =
      divide_up(twin->bytes.size() - std::min(slack, twin->bytes.size()), twin_rows);
  if (twin->cols != last.cols) {
    constexpr double kRowHeader = 32;  // A row may start with scales of its own.
    return static_cast<double>(row_bytes) / static_cast<double>(last.cols) <
           (static_cast<double>(least_row) - kRowHeader) / static_cast<double>(twin->cols);
  }
  if (twin_rows == rows) return padded(last.bytes.size(), alignment) < twin->bytes.size();
  return row_bytes < least_row;
}

/// The last tensor has no neighbour to show where it should end. Others of its type stand in.
inline void check_last_tensor(const Shard& shard, std::span<TensorEntry* const> in_file,
                              std::size_t room, std::size_t alignment) {
  const TensorEntry& last = *in_file.back();
  const TensorEntry* twin = nullptr;
  for (const TensorEntry* other : in_file.first(in_file.size() - 1)) {
    if (other->type.id != last.type.id || other->rows * other->matrices * other->cols == 0)
      continue;
    if (twin == nullptr || other->cols == last.cols) twin = other;
  }
  if (last.type.block_bytes == 0) {
    const bool has_equal = twin != nullptr && twin->cols == last.cols;
    if (!seems_cut_off(last, twin, alignment) &&
        (has_equal || !seems_cut_off(last, nullptr, alignment)))
      return;
    refuse(shard.name, "it is cut off in tensor ", in_quotes(last.name), ": its ", room,
           " bytes are not whole rows of the unknown type ", last.type.id,
           "; download it again, unless something was appended to it");
  }
  if (twin != nullptr || last.type.id < kFirstContestedType) return;
  if (room < last.size) refuse_room(shard, last, room, "it is cut off, or ");
  if (room > padded(last.size, alignment))
    refuse_room(shard, last, room, "something was appended, or ");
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
    const bool is_known = tensor.type.block_bytes != 0;
    const std::size_t room =
        (next != nullptr ? data + next->offset : std::max(start, file_size)) - start;
    if (next != nullptr && room < tensor.size) {
      refuse_room(shard, tensor, room, "it overlaps the next, or ");
    }
    if (next != nullptr && is_known && tensor.type.id >= kFirstContestedType &&
        room > padded(tensor.size, alignment)) {
      refuse_room(shard, tensor, room, "");
    }
    const std::size_t size = is_known ? tensor.size : room;
    if (start + size <= file_size) tensor.bytes = shard.bytes.subspan(start, size);
    if (next == nullptr && start <= file_size) check_last_tensor(shard, in_file, room, alignment);
    if (start + size > file_size) {
      const std::size_t expected = data + data_size(shard);
      refuse(shard.name, "it is cut off in tensor ", in_quotes(tensor.name), ": it has ", file_size,
             " bytes of ", expected, ", so ", expected - file_size,
             " are missing; download it again");
    }
  }
}

}  // namespace qkern::detail::gguf::inline QKERN_FLAGS
