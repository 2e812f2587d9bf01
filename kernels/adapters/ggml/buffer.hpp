// Buffers that pack quantized tensors as they are written, and hold all others as they are.
#pragma once

#include "ggml-backend-impl.h"
#include "stored_tensor.hpp"

namespace qkern::adapter {

/// A type of them. `context` is for whoever lists it.
ggml_backend_buffer_type make_buffer_type(ggml_backend_dev_t device, void* context);

bool is_ours(ggml_backend_buffer_type_t type) noexcept;

inline bool is_ours(const ggml_tensor& tensor) noexcept {
  return tensor.buffer != nullptr && is_ours(tensor.buffer->buft);
}

inline bool is_packed(const ggml_tensor* tensor) noexcept {
  return tensor != nullptr && is_ours(*tensor) && stored(*tensor) != nullptr &&
         !stored(*tensor)->matrices().empty();
}

/// Counts a model's weight that llama.cpp offers. When loading starts, the share taken is logged.
void note_offer(const ggml_tensor& weights, bool taken);

}  // namespace qkern::adapter
