// Any operation that qkern lacks, on a packed tensor. The scheduler does not ask about views, so
// these cannot be refused, and ggml's kernels must never see packed bytes.
#pragma once

#include "ggml.h"

namespace qkern::adapter {

/// Whether `op` reads or writes the values of a tensor that is packed.
bool touches_packed(const ggml_tensor& op) noexcept;

/// Whether the CPU back end would run `op` if its tensors were its own.
bool ggml_can_run(const ggml_tensor& op);

/// Has the CPU back end run it on this thread alone, on copies that hold the file's bytes.
void run_unpacked(const ggml_tensor& op);

}  // namespace qkern::adapter
