#include "workloads/tensor_roles.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <span>

namespace qkern::bench {
namespace {

// clang-format off
constexpr std::string_view kMultiplied[] = {
    "attn_q", "attn_k", "attn_v", "attn_qkv", "attn_kv", "attn_gate", "attn_output", "attn_o",
    "attn_q_a", "attn_q_b", "attn_kv_a_mqa", "attn_kv_b", "attn_k_b", "attn_v_b",
    "cross_attn_q", "cross_attn_o",
    "ffn_gate", "ffn_up", "ffn_down", "ffn_gate_inp", "ffn_latent_down", "ffn_latent_up",
    "ffn_gate_exps", "ffn_up_exps", "ffn_gate_up_exps", "ffn_down_exps",
    "ffn_gate_shexp", "ffn_up_shexp", "ffn_down_shexp",
    "ssm_in", "ssm_x", "ssm_dt", "ssm_out", "ssm_alpha", "ssm_beta", "ssm_ba",
    "ssm_f_a", "ssm_f_b", "ssm_g_a", "ssm_g_b", "shortconv.in_proj", "shortconv.out_proj",
    "time_mix_key", "time_mix_value", "time_mix_receptance", "time_mix_gate", "time_mix_output",
    "time_mix_w1", "time_mix_w2", "time_mix_a1", "time_mix_a2", "time_mix_v1", "time_mix_v2",
    "time_mix_g1", "time_mix_g2", "time_mix_decay_w1", "time_mix_decay_w2",
    "channel_mix_key", "channel_mix_receptance", "channel_mix_value",
    "per_layer_model_proj", "inp_gate", "proj", "laurel_l", "laurel_r"};

// The last four are applied once to a whole text.
constexpr std::string_view kNotMultiplied[] = {
    "token_types", "attn_rel_b", "cross_attn_rel_b", "ssm_a", "ssm_d", "shortconv.conv",
    "time_mix_first", "output", "cls", "cls.output", "dense_2", "dense_3"};
// clang-format on

constexpr std::string_view kNotMultipliedParts[] = {"_embd", "norm", "conv1d", "_lerp", "nextn."};
// Vision, audio, and what joins those to the text.
constexpr std::string_view kTowers[] = {"v", "a", "mm", "resampler"};

bool is_among(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::optional<std::size_t> as_number(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

std::string_view first_part(std::string_view name) {
  return name.substr(0, name.find('.'));
}

void drop_first_part(std::string_view& name) {
  name.remove_prefix(std::min(name.size(), first_part(name).size() + 1));
}

// A diffusion model looks both ways too, but it has a head and pools nothing.
bool is_encoder(const GgufFile& file) {
  const std::string architecture = setting_of(file, "");
  if (has(architecture, "bert") || has(architecture, "encoder") || has(architecture, "embed"))
    return true;
  return !file.find_value<bool>(setting_of(file, "attention.causal")).value_or(true) &&
         file.find_value<std::int64_t>(setting_of(file, "pooling_type")).has_value();
}

// The last layers may only guess further tokens.
std::size_t first_draft_layer(const GgufFile& file) {
  const auto drafts =
      file.find_value<std::size_t>(setting_of(file, "nextn_predict_layers")).value_or(0);
  const auto layers = file.find_value<std::size_t>(setting_of(file, "block_count")).value_or(0);
  return drafts != 0 && drafts < layers ? layers - drafts : SIZE_MAX;
}

}  // namespace

std::string setting_of(const GgufFile& file, std::string_view name) {
  std::string key(file.find_value<std::string_view>("general.architecture").value_or(""));
  return key.append(".").append(name);
}

TensorName::TensorName(std::string_view name) {
  if (const auto first = first_part(name);
      first == "enc" || first == "dec" || is_among(kTowers, first)) {
    stack = first;
    drop_first_part(name);
  }
  if (first_part(name) == "blk") {
    drop_first_part(name);
    layer = as_number(first_part(name));
    drop_first_part(name);
  }
  if (name.ends_with(".weight")) name = name.substr(0, name.rfind('.'));
  if (const std::size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    expert = as_number(name.substr(dot + 1));
    if (expert) name = name.substr(0, dot);
  }
  stem = name;
}

TensorRoles::TensorRoles(const GgufFile& file)
    : file_(file), is_encoder_(is_encoder(file)), first_draft_layer_(first_draft_layer(file)) {
  if (is_encoder_) return;
  head_ = file.find("output.weight");
  if (head_ == nullptr) head_ = file.find("token_embd.weight");
}

TensorRole TensorRoles::of(const GgufTensor& tensor) const {
  if (tensor.bytes.empty() || tensor.rows <= 1 || tensor.cols <= 1)
    return TensorRole::not_multiplied;
  if (&tensor == head_) return TensorRole::multiplied;

  const TensorName name(tensor.name);
  const auto stem_has = [&](std::string_view part) { return has(name.stem, part); };
  if (is_among(kTowers, name.stack) || name.layer >= first_draft_layer_ ||
      name.stem.ends_with(".bias") || is_among(kNotMultiplied, name.stem) ||
      std::ranges::any_of(kNotMultipliedParts, stem_has)) {
    return TensorRole::not_multiplied;
  }
  // Beside a decoder, an encoder works on the prompt alone.
  if (name.stack == "enc" && !is_encoder_) return TensorRole::unknown;
  // A file may hold a latent projection both whole and split by heads, and the split one is used.
  if (name.stem == "attn_kv_b" && name.layer &&
      file_.find("blk." + std::to_string(*name.layer) + ".attn_k_b.weight") != nullptr) {
    return TensorRole::not_multiplied;
  }
  return is_among(kMultiplied, name.stem) ? TensorRole::multiplied : TensorRole::unknown;
}

}  // namespace qkern::bench
