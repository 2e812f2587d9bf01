// The sizes of a model of GGUF's `llama` architecture, and whether the forward pass can run it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include <qkern/gguf.hpp>

namespace qkern::forward {

using Token = std::uint32_t;

/// The file holds something that this forward pass would compute wrongly. Says what.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Architecture {
  std::size_t vocabulary = 0;
  std::size_t context = 0;  ///< The most tokens that the model was trained on at once.
  std::size_t layers = 0;
  std::size_t width = 0;
  std::size_t feed_forward = 0;
  std::size_t heads = 0;
  std::size_t kv_heads = 0;  ///< Each serves heads / kv_heads query heads.
  std::size_t head_width = 0;
  float norm_epsilon = 0;
  double rope_base = 0;
  Token first_token = 0;  ///< What a text starts with.

  [[nodiscard]] std::size_t query_width() const { return heads * head_width; }
  [[nodiscard]] std::size_t kv_width() const { return kv_heads * head_width; }
};

/// Reads and checks the metadata and the list of tensors, but no weights. Throws Unsupported,
/// or GgufError for a key that is missing or has the wrong type.
Architecture read_architecture(const GgufFile& file);

}  // namespace qkern::forward
