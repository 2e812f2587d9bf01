// Whatever this file does not know is refused, since ignoring it could give a wrong figure.
#include "forward/architecture.hpp"

#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace qkern::forward {
namespace {

void require(bool holds, const std::string& reason) {
  if (!holds) throw Unsupported(reason);
}

// The keys that start with "llama.", and which of them have been accounted for.
class LlamaKeys {
 public:
  explicit LlamaKeys(const GgufFile& file) : file_(file) {}

  template <class T>
  T get(const std::string& name, std::optional<T> fallback = {}) {
    const std::string& key = *known_.insert("llama." + name).first;
    return fallback ? file_.find_value<T>(key).value_or(*fallback) : file_.value<T>(key);
  }

  // 32 bits, so that a product of two cannot overflow.
  std::size_t size(const std::string& name, std::size_t fallback = 0) {
    const auto value = get<std::uint32_t>(
        name, fallback == 0 ? std::nullopt : std::optional(static_cast<std::uint32_t>(fallback)));
    require(value > 0, fmt::format("llama.{} is 0", name));
    return value;
  }

  // A feature that is off if the key is absent or has the value `off`.
  template <class T>
  void refuse_unless(const std::string& name, T off, std::string_view feature) {
    const T value = get<T>(name, off);
    require(value == off,
            fmt::format("the forward pass lacks {} (llama.{} is {})", feature, name, value));
  }

  void ignore(const std::string& name) { known_.insert("llama." + name); }

  void refuse_the_rest() const {
    for (const std::string_view key : file_.keys()) {
      // Other keys are notes, but prism's tell its own runtime to rotate the activations.
      const bool is_setting = key.starts_with("llama.") || key.starts_with("prism.");
      require(!is_setting || known_.contains(key),
              fmt::format("the forward pass does not know the setting {:.80}", key));
    }
  }

 private:
  const GgufFile& file_;
  std::set<std::string, std::less<>> known_;
};

void refuse_lacking_features(LlamaKeys& keys, const Architecture& a) {
  keys.refuse_unless<std::size_t>("expert_count", 0, "experts");
  keys.refuse_unless<std::size_t>("expert_used_count", 0, "experts");
  keys.refuse_unless<std::size_t>("attention.sliding_window", 0, "sliding windows");
  keys.refuse_unless("attention.causal", true, "attention to later tokens");
  keys.refuse_unless("attention.value_length", a.head_width, "values of another width than keys");
  keys.refuse_unless("rope.dimension_count", a.head_width, "rotation of part of a head");
  keys.refuse_unless<std::string_view>("rope.scaling.type", "none", "rope scaling");
  keys.refuse_unless("rope.scaling.factor", 1.0, "rope scaling");
  keys.refuse_unless("rope.scale_linear", 1.0, "rope scaling");
  keys.ignore("rope.scaling.original_context_length");
  keys.ignore("rope.scaling.finetuned");
  keys.ignore("vocab_size");  // the embedding's rows say it
  keys.refuse_the_rest();
}

void check_tensors(const GgufFile& file, const Architecture& a) {
  std::set<const GgufTensor*> known;
  const auto expect = [&](const std::string& stem, std::size_t rows, std::size_t cols) {
    const GgufTensor& tensor = file.tensor(stem + ".weight");
    require(tensor.rows == rows && tensor.cols == cols && tensor.matrices == 1,
            fmt::format("{} is {}x{}x{}, but the metadata makes it 1x{}x{}", tensor.name,
                        tensor.matrices, tensor.rows, tensor.cols, rows, cols));
    require(tensor.format.has_value(),
            fmt::format("{} has the type {}, which qkern lacks", tensor.name, tensor.type_name));
    known.insert(&tensor);
  };
  expect("token_embd", a.vocabulary, a.width);
  expect("output_norm", 1, a.width);
  if (file.find("output.weight") != nullptr) expect("output", a.vocabulary, a.width);
  if (file.find("rope_freqs.weight") != nullptr) expect("rope_freqs", 1, a.head_width / 2);
  for (std::size_t i = 0; i < a.layers; ++i) {
    const std::string block = fmt::format("blk.{}.", i);
    expect(block + "attn_norm", 1, a.width);
    expect(block + "attn_q", a.query_width(), a.width);
    expect(block + "attn_k", a.kv_width(), a.width);
    expect(block + "attn_v", a.kv_width(), a.width);
    expect(block + "attn_output", a.width, a.query_width());
    expect(block + "ffn_norm", 1, a.width);
    expect(block + "ffn_gate", a.feed_forward, a.width);
    expect(block + "ffn_up", a.feed_forward, a.width);
    expect(block + "ffn_down", a.width, a.feed_forward);
  }
  for (const GgufTensor& tensor : file.tensors()) {
    require(known.contains(&tensor),
            fmt::format(
                "the forward pass {} tensor {:.80}",
                tensor.name.ends_with(".bias") ? "lacks biases, such as the" : "does not know the",
                tensor.name));
  }
}

}  // namespace

Architecture read_architecture(const GgufFile& file) {
  const auto name = file.value<std::string_view>("general.architecture");
  require(name == "llama",
          fmt::format("the forward pass is for the llama architecture, not {:.80}", name));

  LlamaKeys keys(file);
  Architecture a;
  a.vocabulary = file.tensor("token_embd.weight").rows;
  a.context = keys.size("context_length");
  a.layers = keys.size("block_count");
  a.width = keys.size("embedding_length");
  a.feed_forward = keys.size("feed_forward_length");
  a.heads = keys.size("attention.head_count");
  a.kv_heads = keys.size("attention.head_count_kv", a.heads);
  a.head_width = keys.size("attention.key_length", a.width / a.heads);
  a.norm_epsilon = keys.get<float>("attention.layer_norm_rms_epsilon");
  a.rope_base = keys.get<double>("rope.freq_base", 10000);
  a.first_token = file.find_value<Token>("tokenizer.ggml.bos_token_id").value_or(0);
  refuse_lacking_features(keys, a);

  require(a.context >= 2, "its context holds only one token");
  require(a.heads % a.kv_heads == 0,
          fmt::format("{} query heads cannot share {} key heads evenly", a.heads, a.kv_heads));
  require(a.head_width % 2 == 0,
          fmt::format("a head of {} values cannot be rotated in pairs", a.head_width));
  require(std::isfinite(a.norm_epsilon) && a.norm_epsilon >= 0,
          fmt::format("the norm's epsilon is {}", a.norm_epsilon));
  require(std::isfinite(a.rope_base) && a.rope_base > 0,
          fmt::format("llama.rope.freq_base is {}", a.rope_base));
  require(a.first_token < a.vocabulary,
          fmt::format("its first token, {}, is outside its vocabulary of {}", a.first_token,
                      a.vocabulary));
  check_tensors(file, a);
  return a;
}

}  // namespace qkern::forward
