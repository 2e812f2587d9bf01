// MUL_MAT, MUL_MAT_ID and GET_ROWS on packed tensors, run by ggml's threads.
#pragma once

#include <cstddef>

#include "ggml-cpu-impl.h"

namespace qkern::adapter {

/// Whether `op` is a leaf or a view, and so computes nothing.
bool only_describes(const ggml_tensor& op) noexcept;

/// Whether `op` could run here, if its first source were in one of this library's buffers.
bool can_run(const ggml_tensor& op) noexcept;

/// The memory that ggml must lend it.
std::size_t work_bytes(const ggml_tensor& op);

/// One thread's part. Every thread of the graph must call it.
void run(const ggml_compute_params& thread, const ggml_tensor& op);

}  // namespace qkern::adapter
