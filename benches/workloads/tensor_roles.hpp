// What llama.cpp's graph does with a tensor for one token of text. GGUF stores no graph, so this
// goes by llama.cpp's names for tensors, and by the metadata.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <qkern/gguf.hpp>

namespace qkern::bench {

/// The parts of a name such as "blk.3.ffn_up.7.weight".
struct TensorName {
  explicit TensorName(std::string_view name);

  std::string_view stack;             ///< "enc", "dec", or a tower such as "v"; mostly empty
  std::optional<std::size_t> layer;   ///< 3
  std::string_view stem;              ///< "ffn_up"
  std::optional<std::size_t> expert;  ///< 7, in files that store experts apart

  /// Other tensors of three dimensions hold a matrix for each head, say, and all are used.
  [[nodiscard]] bool holds_experts() const { return stem.ends_with("_exps"); }
};

enum class TensorRole {
  multiplied,
  not_multiplied,  ///< looked up, added or convolved, or not used for a token of text
  unknown
};

class TensorRoles {
 public:
  /// `file` must outlive this.
  explicit TensorRoles(const GgufFile& file);

  [[nodiscard]] TensorRole of(const GgufTensor& tensor) const;

  /// Its own matrix or the tied embedding; null in an encoder.
  [[nodiscard]] const GgufTensor* output_head() const { return head_; }

 private:
  const GgufFile& file_;
  bool is_encoder_;
  const GgufTensor* head_ = nullptr;
  std::size_t first_draft_layer_;
};

/// The full name of a setting of the file's architecture, such as "llama.block_count".
std::string setting_of(const GgufFile& file, std::string_view name);

}  // namespace qkern::bench
