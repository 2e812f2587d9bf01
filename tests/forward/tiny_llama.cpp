#include "forward/tiny_llama.hpp"

#include <cmath>
#include <random>

#include "gguf/writer.hpp"

namespace qkern::bench::forward {
namespace {

std::uint32_t gguf_type_of(Format format) {
  std::uint32_t type = 0;
  while (format_of_gguf_type(type) != format) ++type;
  return type;
}

}  // namespace

TinyLlama::TinyLlama()
    : metadata{{"general.architecture", "llama"},
               {"llama.context_length", std::uint32_t{kContext}},
               {"llama.block_count", std::uint32_t{kLayers}},
               {"llama.embedding_length", std::uint32_t{kWidth}},
               {"llama.feed_forward_length", std::uint32_t{kFeedForward}},
               {"llama.attention.head_count", std::uint32_t{kHeads}},
               {"llama.attention.head_count_kv", std::uint32_t{kKvHeads}},
               {"llama.attention.key_length", std::uint32_t{kHeadWidth}},
               {"llama.attention.layer_norm_rms_epsilon", kEpsilon},
               {"llama.rope.freq_base", kRopeBase},
               {"tokenizer.ggml.bos_token_id", 7U}} {
  add("token_embd.weight", kVocabulary, kWidth, Format::q8_0);
  add("output_norm.weight", 1, kWidth, Format::f32, 1);
  for (std::size_t layer = 0; layer < kLayers; ++layer) {
    const std::string block = "blk." + std::to_string(layer) + ".";
    add(block + "attn_norm.weight", 1, kWidth, Format::f32, 1);
    add(block + "attn_q.weight", kHeads * kHeadWidth, kWidth, Format::q4_0);
    add(block + "attn_k.weight", kKvHeads * kHeadWidth, kWidth, Format::q5_0);
    add(block + "attn_v.weight", kKvHeads * kHeadWidth, kWidth, Format::q8_0);
    add(block + "attn_output.weight", kWidth, kHeads * kHeadWidth, Format::q5_1);
    add(block + "ffn_norm.weight", 1, kWidth, Format::f32, 1);
    add(block + "ffn_gate.weight", kFeedForward, kWidth, Format::q4_0);
    add(block + "ffn_up.weight", kFeedForward, kWidth, Format::q4_0);
    add(block + "ffn_down.weight", kWidth, kFeedForward, Format::q8_0);
  }
}

void TinyLlama::add(const std::string& name, std::size_t rows, std::size_t cols, Format format,
                    float mean) {
  std::seed_seq seed(name.begin(), name.end());
  std::mt19937 random(seed);
  const float reach = std::sqrt(3 / static_cast<float>(cols));
  std::vector<float> values(rows * cols);
  for (float& value : values) value = mean + std::uniform_real_distribution(-reach, reach)(random);
  tensors[name] = {rows, cols, format, values};
}

std::string TinyLlama::file_bytes() const {
  test::GgufWriter writer;
  for (const auto& entry : metadata) {
    std::visit([&](const auto& value) { writer.value(entry.first, value); }, entry.second);
  }
  for (const auto& [name, tensor] : tensors) {
    std::string bytes(qkern::file_bytes(tensor.format, tensor.rows, tensor.cols), '\0');
    Weights::from_f32(tensor.format, tensor.values, tensor.rows, tensor.cols)
        .to_bytes(std::as_writable_bytes(std::span(bytes)));
    std::vector<std::uint64_t> extents{tensor.cols};
    if (tensor.rows > 1) extents.push_back(tensor.rows);
    writer.tensor(name, tensor.claimed_type.value_or(gguf_type_of(tensor.format)), extents, bytes);
  }
  return writer.bytes();
}

LoadedLlama::LoadedLlama(const TinyLlama& tiny)
    : bytes(tiny.file_bytes()),
      file(GgufFile::from_memory(test::bytes_of(bytes))),
      model(file, [this](const GgufTensor& tensor) -> const Weights& {
        return packed.emplace_back(tensor.weights());
      }) {}

std::vector<Token> random_text(std::size_t length) {
  std::mt19937 random(3);
  std::vector<Token> text(length);
  for (Token& token : text) token = static_cast<Token>(random() % TinyLlama::kVocabulary);
  return text;
}

}  // namespace qkern::bench::forward
