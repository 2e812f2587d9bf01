#include <gmock/gmock.h>

#include "forward/tiny_llama.hpp"

namespace qkern::bench::forward {
namespace {

using testing::HasSubstr;

std::string verdict_on(const TinyLlama& tiny) {
  const std::string bytes = tiny.file_bytes();
  const GgufFile file = GgufFile::from_memory(std::as_bytes(std::span(bytes)));
  try {
    read_architecture(file);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "accepted";
}

template <class Value>
std::string verdict_with(const std::string& key, Value value) {
  TinyLlama tiny;
  tiny.metadata[key] = value;
  return verdict_on(tiny);
}

std::string verdict_with_tensor(const std::string& name, std::size_t rows, std::size_t cols) {
  TinyLlama tiny;
  tiny.add(name, rows, cols);
  return verdict_on(tiny);
}

TEST(ForwardArchitecture, NamesEachFeatureThatThePassLacks) {
  EXPECT_THAT(verdict_with("general.architecture", "qwen2"), HasSubstr("not qwen2"));
  EXPECT_THAT(verdict_with("prism.hadamard.block_size", 64U), HasSubstr("prism.hadamard"));
  EXPECT_EQ(verdict_with("publisher.quantized_at", "noon"), "accepted");
  EXPECT_THAT(verdict_with("llama.rope.scaling.type", "yarn"), HasSubstr("rope scaling"));
  EXPECT_THAT(verdict_with("llama.rope.scaling.factor", 4.0F), HasSubstr("rope scaling"));
  EXPECT_THAT(verdict_with("llama.rope.scale_linear", 2.0F), HasSubstr("rope scaling"));
  EXPECT_THAT(verdict_with("llama.rope.dimension_count", 8U), HasSubstr("part of a head"));
  EXPECT_THAT(verdict_with("llama.expert_count", 8U), HasSubstr("lacks experts"));
  EXPECT_THAT(verdict_with("llama.attention.sliding_window", 64U), HasSubstr("sliding windows"));
  EXPECT_THAT(verdict_with("llama.attention.value_length", 32U), HasSubstr("another width"));
  EXPECT_THAT(verdict_with("llama.logit_scale", 2.0F), HasSubstr("setting llama.logit_scale"));
  EXPECT_THAT(verdict_with_tensor("blk.1.attn_q.bias", 1, 96), HasSubstr("lacks biases"));
  EXPECT_THAT(verdict_with_tensor("blk.0.attn_q_norm.weight", 1, 16),
              HasSubstr("does not know the tensor blk.0.attn_q_norm.weight"));

  TinyLlama tiny;
  tiny.tensors["blk.0.ffn_down.weight"].claimed_type = 24;
  tiny.tensors["blk.0.ffn_down.weight"].format = Format::f32;
  EXPECT_THAT(verdict_on(tiny), HasSubstr("type I8, which qkern lacks"));
}

TEST(ForwardArchitecture, AcceptsFeaturesThatAreSwitchedOff) {
  EXPECT_EQ(verdict_with("llama.rope.scaling.type", "none"), "accepted");
  EXPECT_EQ(verdict_with("llama.expert_count", 0U), "accepted");
  EXPECT_EQ(verdict_with("general.license", "MIT"), "accepted");
}

TEST(ForwardArchitecture, RefusesMetadataThatCannotBeRight) {
  EXPECT_THAT(verdict_with("llama.attention.head_count", 0U), HasSubstr("head_count is 0"));
  EXPECT_THAT(verdict_with("llama.attention.head_count_kv", 4U), HasSubstr("evenly"));
  EXPECT_THAT(verdict_with("llama.attention.key_length", 15U), HasSubstr("in pairs"));
  EXPECT_THAT(verdict_with("llama.block_count", 4'000'000'000U), HasSubstr("blk.2.attn_norm"));
  EXPECT_THAT(verdict_with("llama.block_count", 1U), HasSubstr("know the tensor blk.1."));
  EXPECT_THAT(verdict_with("llama.block_count", "two"), HasSubstr("llama.block_count"));
  EXPECT_THAT(verdict_with("llama.feed_forward_length", 128U),
              HasSubstr("ffn_gate.weight is 1x160x64"));
  EXPECT_THAT(verdict_with("llama.rope.freq_base", 0.0F), HasSubstr("freq_base is 0"));
  EXPECT_THAT(verdict_with("tokenizer.ggml.bos_token_id", 200U), HasSubstr("first token, 200"));
}

}  // namespace
}  // namespace qkern::bench::forward
