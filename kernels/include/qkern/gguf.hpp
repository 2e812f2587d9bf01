// Reads GGUF model files. The file is mapped, and every name and span points into the mapping.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "qkern/base/error.hpp"
#include "qkern/format.hpp"
#include "qkern/gguf/shards.hpp"
#include "qkern/weights.hpp"

namespace qkern {

/// Valid as long as the GgufFile that it came from, or a copy of that.
struct QKERN_VERSIONED GgufTensor {
  std::string_view name;
  std::string_view type_name;    ///< As GGUF spells it, such as "Q4_K"; "unknown" for a newer type.
  std::optional<Format> format;  ///< Empty for a type that qkern lacks.
  std::size_t rows = 0;
  std::size_t cols = 0;      ///< GGUF's first dimension.
  std::size_t matrices = 0;  ///< More than 1 for experts.
  std::span<const std::byte> bytes;

  /// The bytes of expert `matrix`. Throws std::invalid_argument if there is none.
  [[nodiscard]] QKERN_MEMBER std::span<const std::byte> matrix_bytes(std::size_t matrix) const {
    if (matrix >= matrices) {
      detail::fail_in("GgufTensor", "matrix is %zu, expected less than the %zu of tensor %s",
                      matrix, matrices, detail::gguf::in_quotes(name).c_str());
    }
    const std::size_t each = bytes.size() / matrices;
    return bytes.subspan(matrix * each, each);
  }

  /// Packs the tensor, or its expert `matrix`, as Weights::from_bytes does, and throws as that and
  /// matrix_bytes do, or if qkern lacks its type. The result does not depend on the file. A
  /// template, so that only a file that calls it compiles every format's kernels.
  template <class Packed = Weights>
  [[nodiscard]] QKERN_MEMBER Packed weights(std::size_t matrix = 0, Options options = {},
                                            std::pmr::memory_resource* resource = nullptr) const {
    if (!format) {
      detail::fail_in("GgufTensor::weights", "tensor %s has the type %s, which qkern lacks",
                      detail::gguf::in_quotes(name).c_str(), std::string(type_name).c_str());
    }
    return Packed::from_bytes(*format, matrix_bytes(matrix), rows, cols, options, resource);
  }
};

/// Immutable, so threads may share one. Copies share the mapping. Every failure is a GgufError.
class QKERN_VERSIONED GgufFile {
 public:
  /// `path` may be any shard of a split model, and opens the whole model.
  QKERN_MEMBER explicit GgufFile(const std::filesystem::path& path)
      : GgufFile(path, detail::gguf::open_shards(path)) {}
  QKERN_COPYABLE(GgufFile);

  /// Reads a whole model from `bytes`, which must outlive the result. Errors call it `name`.
  [[nodiscard]] QKERN_MEMBER static GgufFile from_memory(std::span<const std::byte> bytes,
                                                         const std::string& name = "memory") {
    return {detail::path_of_text(name), detail::gguf::only_shard(bytes, name)};
  }

  [[nodiscard]] QKERN_MEMBER const std::filesystem::path& path() const noexcept { return path_; }
  /// The size of all the shards together.
  [[nodiscard]] QKERN_MEMBER std::size_t size_bytes() const noexcept { return size_bytes_; }

  /// In the order in which the shards list them.
  [[nodiscard]] QKERN_MEMBER std::span<const GgufTensor> tensors() const noexcept {
    return tensors_;
  }

  /// Null if there is no tensor of that `name`.
  [[nodiscard]] QKERN_MEMBER const GgufTensor* find(std::string_view name) const {
    const auto found = index_of_.find(name);
    return found == index_of_.end() ? nullptr : &tensors_[found->second];
  }

  /// Throws if there is no tensor of that `name`.
  [[nodiscard]] QKERN_MEMBER const GgufTensor& tensor(std::string_view name) const {
    if (const GgufTensor* found = find(name)) return *found;
    detail::gguf::refuse(detail::text_of_path(path_), "it has no tensor ",
                         detail::gguf::in_quotes(name));
  }

  /// The metadata's keys, sorted.
  [[nodiscard]] QKERN_MEMBER std::vector<std::string_view> keys() const {
    std::vector<std::string_view> keys;
    keys.reserve(metadata_.size());
    for (const auto& entry : metadata_) keys.push_back(entry.first);
    return keys;
  }

  /// Empty if there is no such key. T is bool, an integer or floating-point type, std::string_view,
  /// or a std::vector of any T. Integers of any width convert to a T that holds their value; any
  /// other mismatch is an error.
  template <class T>
  [[nodiscard]] QKERN_MEMBER std::optional<T> find_value(std::string_view key) const {
    return detail::gguf::find_value<T>(metadata_, key, detail::text_of_path(path_));
  }

  /// As find_value, but throws if there is no such `key`.
  template <class T>
  [[nodiscard]] QKERN_MEMBER T value(std::string_view key) const {
    if (std::optional<T> found = find_value<T>(key)) return *std::move(found);
    detail::gguf::refuse(detail::text_of_path(path_), "its metadata has no key ",
                         detail::gguf::in_quotes(key));
  }

 private:
  QKERN_MEMBER GgufFile(std::filesystem::path path, std::vector<detail::gguf::Shard> shards)
      : path_(std::move(path)), metadata_(std::move(shards.front().metadata)) {
    for (const detail::gguf::Shard& shard : shards) {
      mappings_.push_back(shard.mapping);
      size_bytes_ += shard.bytes.size();
      for (const detail::gguf::TensorEntry& entry : shard.tensors) {
        if (!index_of_.emplace(entry.name, tensors_.size()).second) {
          detail::gguf::refuse(shard.name, "two tensors are named ",
                               detail::gguf::in_quotes(entry.name));
        }
        tensors_.push_back({entry.name, entry.type.name, format_of_gguf_type(entry.type.id),
                            entry.rows, entry.cols, entry.matrices, entry.bytes});
      }
    }
  }

  std::filesystem::path path_;
  detail::gguf::Metadata metadata_;
  std::vector<std::shared_ptr<const void>> mappings_;
  std::size_t size_bytes_ = 0;
  std::vector<GgufTensor> tensors_;
  std::map<std::string_view, std::size_t> index_of_;
};

}  // namespace qkern
