#include "unpacked.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "buffer.hpp"
#include "ggml-cpp.h"
#include "host.hpp"
#include "operations.hpp"

namespace qkern::adapter {
namespace {

// Copies of an operation's description and its sources', in no buffer.
struct Detached {
  explicit Detached(const ggml_tensor& original) : op(original) {
    op.buffer = nullptr;
    for (ggml_tensor*& source : op.src) {
      if (source == nullptr) continue;
      source = &sources.emplace_back(*source);
      source->buffer = nullptr;
    }
  }

  ggml_tensor op;
  std::deque<ggml_tensor> sources;
};

}  // namespace

bool touches_packed(const ggml_tensor& op) noexcept {
  return !only_describes(op) && (is_packed(&op) || std::ranges::any_of(op.src, is_packed));
}

bool ggml_can_run(const ggml_tensor& op) {
  const Detached detached(op);
  return ggml_backend_dev_supports_op(host().cpu, &detached.op);
}

void run_unpacked(const ggml_tensor& op) {
  static std::once_flag warned;
  std::call_once(warned, [&] {
    say(std::string("unpacks weights for each ") + ggml_op_desc(&op) + ", which is slow, as in " +
        op.name);
  });

  Detached detached(op);
  std::deque<std::vector<std::byte>> copies;
  const auto unpack = [&](const ggml_tensor* original, ggml_tensor* copy) {
    if (!is_packed(original)) return;
    std::vector<std::byte>& bytes = copies.emplace_back(ggml_nbytes(original));
    stored(*original)->read(original->view_offs, bytes);
    copy->data = bytes.data();
  };
  for (int i = 0; i < GGML_MAX_SRC; ++i) unpack(op.src[i], detached.op.src[i]);
  unpack(&op, &detached.op);

  const ggml_context_ptr context(ggml_init({ggml_graph_overhead_custom(1, false), nullptr, true}));
  ggml_cgraph* const graph = ggml_new_graph_custom(context.get(), 1, false);
  ggml_graph_add_node(graph, &detached.op);
  const ggml_backend_ptr cpu(ggml_backend_dev_init(host().cpu, nullptr));
  set_cpu_threads(cpu.get(), 1);
  if (ggml_backend_graph_compute(cpu.get(), graph) != GGML_STATUS_SUCCESS) {
    throw std::runtime_error("ggml's own kernel failed");
  }
  if (is_packed(&op)) stored(op)->write(op.view_offs, copies.back());
}

}  // namespace qkern::adapter
