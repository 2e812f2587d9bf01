// The ggml that loaded this library: whether it is the one built for, and its CPU back end's
// insides.
#pragma once

#include <string_view>
#include <vector>

#include "ggml-backend-impl.h"
#include "ggml-cpu.h"

namespace qkern::adapter {

/// Nothing is linked from the CPU back end, which some builds load privately and under many names.
struct Host {
  ggml_backend_dev_t cpu;
  void (*barrier)(ggml_threadpool*);
  std::vector<ggml_backend_buffer_type_t>& extra_buffer_types;
};

/// Throws std::runtime_error, with the reason, if this library cannot work with it.
const Host& host();

/// For an instance of the CPU back end.
void set_cpu_threads(ggml_backend_t cpu, int threads);

/// One line on stderr, since llama.cpp's tools hide ggml's log by default.
void say(std::string_view line) noexcept;

/// For where ggml has no way to be told of a failure.
[[noreturn]] void stop(const ggml_tensor& tensor, const char* reason) noexcept;

}  // namespace qkern::adapter
