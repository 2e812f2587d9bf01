#include "workloads/model_plan.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>

namespace qkern::bench {
namespace {

using namespace std::string_view_literals;

// Two-dimensional tensors that are looked up, added or convolved.
constexpr std::array kNotMultiplied{"_embd."sv, "token_types"sv, "attn_rel_b"sv, ".bias"sv,
                                    "norm"sv,   "conv1d"sv,      "ssm_a"sv};

// The steps of a layer, by the start of their names. The first match counts.
constexpr std::array kLayerSteps{"attn_q"sv,       "attn_k"sv,   "attn_v"sv, "attn_"sv,
                                 "ssm_in"sv,       "ssm_x"sv,    "ssm_dt"sv, "ssm_"sv,
                                 "ffn_gate_inp"sv, "ffn_gate"sv, "ffn_up"sv, "ffn_"sv};

bool name_has(const GgufTensor& tensor, std::string_view part) {
  return tensor.name.find(part) != std::string_view::npos;
}

bool is_multiplied(const GgufTensor& tensor, const GgufTensor* head) {
  if (tensor.bytes.empty() || tensor.rows <= 1 || tensor.cols <= 1) return false;
  if (&tensor == head || name_has(tensor, "ssm_alpha")) return true;
  return std::ranges::none_of(kNotMultiplied, [&](auto part) { return name_has(tensor, part); });
}

// A model with no output matrix ties it to the embedding.
const GgufTensor* output_head(const GgufFile& file) {
  const GgufTensor* own = file.find("output.weight");
  return own != nullptr ? own : file.find("token_embd.weight");
}

// Files list their tensors in any order, often that of the alphabet.
std::pair<std::size_t, std::ptrdiff_t> layer_and_step(std::string_view name) {
  constexpr std::string_view kLayer = "blk.";
  std::size_t layer = SIZE_MAX;
  if (name.starts_with(kLayer)) {
    name.remove_prefix(kLayer.size());
    std::from_chars(name.data(), name.data() + name.size(), layer);
    name.remove_prefix(name.find('.') + 1);
  }
  const auto step = std::ranges::find_if(kLayerSteps, [=](auto s) { return name.starts_with(s); });
  return {layer, step - kLayerSteps.begin()};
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

std::vector<LeftOut> without_format(const std::vector<const GgufTensor*>& tensors) {
  double all_bytes = 0;
  for (const GgufTensor* tensor : tensors) all_bytes += static_cast<double>(tensor->bytes.size());
  std::vector<LeftOut> types;
  for (const GgufTensor* tensor : tensors) {
    if (tensor->format) continue;
    auto type = std::ranges::find(types, tensor->type_name, &LeftOut::type_name);
    if (type == types.end()) type = types.insert(type, {tensor->type_name, 0, 0});
    ++type->tensors;
    type->byte_share += static_cast<double>(tensor->bytes.size()) / all_bytes;
  }
  return types;
}

}  // namespace

ModelPlan::ModelPlan(const GgufFile& file) {
  const GgufTensor* head = output_head(file);
  for (const GgufTensor& tensor : file.tensors()) {
    if (is_multiplied(tensor, head)) tensors_.push_back(&tensor);
  }
  std::ranges::stable_sort(tensors_, {}, [head](const GgufTensor* tensor) {
    return std::pair(tensor == head, layer_and_step(tensor->name));
  });
  left_out_ = without_format(tensors_);
  std::erase_if(tensors_, [](const GgufTensor* tensor) { return !tensor->format; });
  kinds_ = kinds_of(tensors_);

  const std::string architecture(
      file.find_value<std::string_view>("general.architecture").value_or(""));
  experts_used_ = file.find_value<std::size_t>(architecture + ".expert_used_count").value_or(0);
}

std::size_t ModelPlan::matrices_used(const GgufTensor& tensor) const {
  // Attention's three-dimensional tensors hold a matrix for each head, not for each expert.
  if (experts_used_ == 0 || name_has(tensor, "attn_")) return tensor.matrices;
  return std::min(experts_used_, tensor.matrices);
}

std::vector<ModelProduct> ModelPlan::products(std::size_t m) const {
  std::vector<ModelProduct> products;
  for (const GgufTensor* tensor : tensors_) {
    const std::size_t turns = m * matrices_used(*tensor);
    for (std::size_t matrix = 0; matrix < std::min(turns, tensor->matrices); ++matrix) {
      const std::size_t tokens = (turns - matrix - 1) / tensor->matrices + 1;
      products.push_back({tensor, matrix, {tokens, tensor->rows, tensor->cols}});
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
