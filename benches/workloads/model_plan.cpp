#include "workloads/model_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "support/text.hpp"
#include "workloads/tensor_roles.hpp"

namespace qkern::bench {
namespace {

using namespace std::string_view_literals;

// The steps of a layer, by the start of their names. The first match counts.
constexpr std::array kLayerSteps{"attn_q"sv,       "attn_k"sv,   "attn_v"sv, "attn_"sv,
                                 "ssm_in"sv,       "ssm_x"sv,    "ssm_dt"sv, "ssm_"sv,
                                 "ffn_gate_inp"sv, "ffn_gate"sv, "ffn_up"sv, "ffn_"sv};

// Files list their tensors in any order, often that of the alphabet.
std::pair<std::size_t, std::ptrdiff_t> layer_and_step(const TensorName& name) {
  const auto step =
      std::ranges::find_if(kLayerSteps, [&](auto s) { return name.stem.starts_with(s); });
  return {name.layer.value_or(SIZE_MAX), step - kLayerSteps.begin()};
}

std::vector<MatrixKind> kinds_of(const std::vector<const GgufTensor*>& tensors) {
  std::vector<MatrixKind> kinds;
  std::map<std::tuple<Format, std::size_t, std::size_t>, std::size_t> index_of;
  for (const GgufTensor* tensor : tensors) {
    const auto [entry, is_new] =
        index_of.try_emplace({*tensor->format, tensor->rows, tensor->cols}, kinds.size());
    if (is_new) kinds.push_back({*tensor->format, tensor->rows, tensor->cols, {}});
    kinds[entry->second].tensors.push_back(tensor);
  }
  return kinds;
}

// Empty for a matrix that is timed.
std::string why_left_out(const GgufTensor& tensor, const TensorRoles& roles) {
  if (roles.of(tensor) == TensorRole::multiplied)
    return tensor.format ? "" : std::string(tensor.type_name);
  const TensorName name(tensor.name);
  return escape_controls(fmt::format("{}{}{:.40} of unknown role", name.stack,
                                     name.stack.empty() ? "" : ".", name.stem));
}

std::vector<LeftOut> left_out_of(const std::vector<const GgufTensor*>& tensors,
                                 const TensorRoles& roles) {
  double all_bytes = 0;
  for (const GgufTensor* tensor : tensors) all_bytes += static_cast<double>(tensor->bytes.size());
  std::vector<LeftOut> kinds;
  std::map<std::string, std::size_t> index_of;
  for (const GgufTensor* tensor : tensors) {
    const std::string what = why_left_out(*tensor, roles);
    if (what.empty()) continue;
    const auto [entry, is_new] = index_of.try_emplace(what, kinds.size());
    if (is_new) kinds.push_back({what, 0, 0});
    ++kinds[entry->second].tensors;
    kinds[entry->second].byte_share += static_cast<double>(tensor->bytes.size()) / all_bytes;
  }
  return kinds;
}

// The setting is one number, or one for each layer.
std::vector<std::size_t> read_experts_used(const GgufFile& file) {
  const std::string key = setting_of(file, "expert_used_count");
  try {
    return file.find_value<std::vector<std::size_t>>(key).value_or(std::vector<std::size_t>{});
  } catch (const GgufError&) {
    return {file.value<std::size_t>(key)};
  }
}

}  // namespace

ModelPlan::ModelPlan(const GgufFile& file) : experts_used_(read_experts_used(file)) {
  const TensorRoles roles(file);
  for (const GgufTensor& tensor : file.tensors()) {
    if (roles.of(tensor) != TensorRole::not_multiplied) tensors_.push_back(&tensor);
  }
  std::ranges::stable_sort(tensors_, {}, [&](const GgufTensor* tensor) {
    return std::pair(tensor == roles.output_head(), layer_and_step(TensorName(tensor->name)));
  });
  for (const GgufTensor* tensor : tensors_) {
    const TensorName name(tensor->name);
    if (!name.expert) continue;
    std::size_t& experts = experts_apart_[name.layer.value_or(0)];
    experts = std::max(experts, std::min(*name.expert, file.tensors().size()) + 1);
  }
  left_out_ = left_out_of(tensors_, roles);
  std::erase_if(tensors_,
                [&](const GgufTensor* tensor) { return !why_left_out(*tensor, roles).empty(); });
  kinds_ = kinds_of(tensors_);
}

std::size_t ModelPlan::experts_used(const GgufTensor& tensor, std::size_t experts) const {
  if (experts_used_.empty()) return experts;
  const std::size_t layer = TensorName(tensor.name).layer.value_or(0);
  const std::size_t used = experts_used_[std::min(layer, experts_used_.size() - 1)];
  return used == 0 ? experts : std::min(used, experts);
}

std::size_t ModelPlan::matrices_used(const GgufTensor& tensor) const {
  return TensorName(tensor.name).holds_experts() ? experts_used(tensor, tensor.matrices)
                                                 : tensor.matrices;
}

std::vector<ModelProduct> ModelPlan::products(std::size_t m) const {
  std::vector<ModelProduct> products;
  // Matrix `matrix` of the tensor is number `index` of `count`, among which `turns` are dealt.
  const auto deal = [&](const GgufTensor* tensor, std::size_t matrix, std::size_t index,
                        std::size_t count, std::size_t turns) {
    if (index >= turns) return;
    products.push_back({tensor,
                        matrix,
                        {(turns - index - 1) / count + 1, tensor->rows, tensor->cols},
                        matrices_used(*tensor)});
  };
  for (const GgufTensor* tensor : tensors_) {
    if (const TensorName name(tensor->name); name.expert) {
      const std::size_t experts = experts_apart_.at(name.layer.value_or(0));
      deal(tensor, 0, *name.expert, experts, m * experts_used(*tensor, experts));
      continue;
    }
    const std::size_t turns = m * matrices_used(*tensor);
    for (std::size_t matrix = 0; matrix < tensor->matrices; ++matrix) {
      deal(tensor, matrix, matrix, tensor->matrices, turns);
    }
  }
  return products;
}

Shape largest_shape(const ModelPlan& plan, std::size_t m) {
  Shape largest{.m = m};
  for (const MatrixKind& kind : plan.kinds()) {
    largest.n = std::max(largest.n, kind.rows);
    largest.k = std::max(largest.k, kind.cols);
  }
  return largest;
}

}  // namespace qkern::bench
