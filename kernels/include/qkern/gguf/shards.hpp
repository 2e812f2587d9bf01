// Finds the files of a model, which may be split into NAME-00001-of-00003.gguf and so on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "qkern/base/system/files.hpp"
#include "qkern/gguf/placement.hpp"

namespace qkern::detail::gguf::inline QKERN_FLAGS {

struct ShardNumber {
  std::uint32_t index;  ///< From 0, though names count from 1.
  std::uint32_t count;

  bool operator==(const ShardNumber&) const = default;

  [[nodiscard]] std::string text() const {
    return "shard " + std::to_string(index + 1) + " of " + std::to_string(count);
  }

  [[nodiscard]] std::string name_ending() const {
    char ending[40];
    std::snprintf(ending, sizeof ending, "-%05u-of-%05u.gguf", index + 1, count);
    return ending;
  }
};

inline ShardNumber number_of(const Shard& shard) {
  const std::uint32_t count = shard.find<std::uint32_t>("split.count").value_or(0);
  if (count <= 1) return {0, 1};  // Merging shards leaves a count of 0.
  if (count > kShards.most) {
    refuse(shard.name, "it claims ", count, " shards, over the limit of ", kShards.most);
  }
  const std::uint32_t index = shard.find<std::uint32_t>("split.no").value_or(0);
  if (index >= count) refuse(shard.name, "split.no is ", index, ", expected less than ", count);
  return {index, count};
}

inline Shard open_shard(const std::string& path) {
  Mapping mapping = map_file(path_of_text(path));
  if (!mapping.failure.empty()) refuse(path, mapping.failure);
  return read_shard(path, mapping.bytes, std::move(mapping.owner));
}

inline std::vector<Shard> as_whole_model(Shard shard) {
  place_tensors(shard, alignment_of(shard));
  std::vector<Shard> shards;
  shards.push_back(std::move(shard));
  return shards;
}

inline std::vector<Shard> only_shard(std::span<const std::byte> bytes, const std::string& name) {
  Shard shard = read_shard(name, bytes);
  if (const ShardNumber number = number_of(shard); number.count > 1) {
    refuse(name, "it is ", number.text(), "; open a split model by its path");
  }
  return as_whole_model(std::move(shard));
}

/// The first shard, which holds the model's metadata, comes first.
inline std::vector<Shard> open_shards(const std::filesystem::path& path) {
  const std::string name = text_of_path(path);
  Shard given = open_shard(name);
  const ShardNumber own = number_of(given);
  if (own.count == 1) return as_whole_model(std::move(given));
  if (!name.ends_with(own.name_ending())) {
    refuse(name, "it is ", own.text(), ", and the other shards can be found only if its name ends ",
           "in ", own.name_ending());
  }

  const std::string stem = name.substr(0, name.size() - own.name_ending().size());
  std::vector<Shard> shards;
  std::size_t tensors = 0;
  for (ShardNumber number{0, own.count}; number.index < own.count; ++number.index) {
    const std::string sibling = stem + number.name_ending();
    if (std::error_code error; !std::filesystem::exists(path_of_text(sibling), error) && !error) {
      refuse(name, number.text(), " is missing: there is no ", sibling);
    }
    Shard& shard = shards.emplace_back(open_shard(sibling));
    if (number_of(shard) != number) {
      refuse(sibling, "it holds ", number_of(shard).text(), ", expected ", number.text());
    }
    tensors += shard.tensors.size();
    if (tensors > kTensors.most) {
      refuse(name, "its shards hold more tensors than the limit of ", kTensors.most);
    }
    place_tensors(shard, alignment_of(shard, alignment_of(shards.front())));
  }
  const auto expected = shards.front().find<std::size_t>("split.tensors.count");
  if (expected && *expected != tensors) {
    refuse(name, "its shards hold ", tensors, " tensors, expected ", *expected,
           "; they may come from different models");
  }
  return shards;
}

}  // namespace qkern::detail::gguf::inline QKERN_FLAGS
