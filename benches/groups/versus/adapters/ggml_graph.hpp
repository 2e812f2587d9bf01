// What ggml and its fork in ik_llama.cpp have in common. Each plug-in finds its own ggml.h.
#pragma once

#include <ggml.h>
#include <qkern/plugin.h>
#include <strings.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "groups/versus/adapters/owned.hpp"

namespace qkern::bench::versus {

/// Nothing if the library lacks the format, or the format cannot hold the shape.
inline std::optional<ggml_type> type_of(const qkern_problem& problem) {
  // Numbers of retired types have no name and no size, and some versions stop at a look at them.
  constexpr int kInGguf[] = {0,  1,  2,  3,  6,  7,  8,  10, 11, 12, 13, 14, 16, 17, 18,
                             19, 20, 21, 22, 23, 29, 30, 34, 35, 39, 40, 41, 42, 43};
  for (const int number : kInGguf) {
    if (number >= GGML_TYPE_COUNT) break;
    const auto type = static_cast<ggml_type>(number);
    const char* name = ggml_type_name(type);
    if (name == nullptr || strcasecmp(name, problem.format) != 0) continue;
    if (problem.k % static_cast<std::size_t>(ggml_blck_size(type)) == 0) return type;
  }
  return std::nullopt;
}

/// One mul_mat, with no memory for its operands.
class MulMatGraph {
 public:
  explicit MulMatGraph(const qkern_problem& problem)
      : memory_(kNodes * ggml_tensor_overhead() + ggml_graph_overhead_custom(kNodes, false)) {
    // The fork has only 64 contexts, so the tensors lie in memory that outlasts this one.
    const Owned<ggml_context, ggml_free> context(ggml_init({memory_.size(), memory_.data(), true}));
    const auto matrix = [&](ggml_type type, std::size_t rows) {
      return ggml_new_tensor_2d(context.get(), type, static_cast<std::int64_t>(problem.k),
                                static_cast<std::int64_t>(rows));
    };
    weights_ = matrix(type_of(problem).value(), problem.n);
    out_ = ggml_mul_mat(context.get(), weights_, matrix(GGML_TYPE_F32, problem.m));
    graph_ = ggml_new_graph_custom(context.get(), kNodes, /*grads=*/false);
    ggml_build_forward_expand(graph_, out_);
  }
  MulMatGraph(const MulMatGraph&) = delete;
  MulMatGraph& operator=(const MulMatGraph&) = delete;

  [[nodiscard]] ggml_tensor* weights() const { return weights_; }
  [[nodiscard]] ggml_tensor* product() const { return out_; }
  [[nodiscard]] ggml_cgraph* get() const { return graph_; }

  void bind(const float* a, float* out) const {
    out_->src[1]->data = const_cast<float*>(a);
    out_->data = out;
  }

 private:
  static constexpr std::size_t kNodes = 4;

  std::vector<std::byte> memory_;
  ggml_tensor* weights_ = nullptr;
  ggml_tensor* out_ = nullptr;
  ggml_cgraph* graph_ = nullptr;
};

}  // namespace qkern::bench::versus
