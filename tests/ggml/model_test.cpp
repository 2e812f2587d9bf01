// Small models through llama.cpp, with the back end and without.
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "ggml-backend-impl.h"
#include "ggml-cpp.h"
#include "ggml/weights.hpp"
#include "llama-cpp.h"
#include "support/measures.hpp"

namespace qkern::test {
namespace {

constexpr std::int32_t kWidth = 256, kHidden = 512, kVocabulary = 300, kExperts = 6;

class ModelFile {
 public:
  explicit ModelFile(const std::string& name)
      : path_(std::filesystem::temp_directory_path() /
              (name + std::to_string(getpid()) + ".gguf")) {
    gguf_set_val_str(keys(), "general.architecture", "llama");
  }
  ModelFile(const ModelFile&) = delete;
  ModelFile& operator=(const ModelFile&) = delete;
  ~ModelFile() { std::filesystem::remove(path_); }

  [[nodiscard]] gguf_context* keys() const { return file_.get(); }

  void add(const std::string& name, ggml_type type, std::int64_t cols, std::int64_t rows = 1,
           std::int64_t matrices = 1) {
    ggml_tensor* const tensor = ggml_new_tensor_3d(context_.get(), type, cols, rows, matrices);
    std::ranges::copy(random_weights(*tensor, random_), static_cast<std::byte*>(tensor->data));
    if (rows == 1) std::fill_n(ggml_get_data_f32(tensor), cols, 1.0F);  // a norm
    gguf_add_tensor(keys(), ggml_set_name(tensor, name.c_str()));
  }

  const char* save() const {
    EXPECT_TRUE(gguf_write_to_file(keys(), path_.c_str(), false));
    return path_.c_str();
  }

 private:
  std::filesystem::path path_;
  gguf_context_ptr file_{gguf_init_empty()};
  ggml_context_ptr context_{ggml_init({16 << 20, nullptr, false})};
  Random random_{1};
};

// One layer, whose output head is its embeddings.
const char* write_model(ModelFile& file, bool with_experts) {
  const auto set = [&](const std::string& key, std::uint32_t value) {
    gguf_set_val_u32(file.keys(), ("llama." + key).c_str(), value);
  };
  gguf_set_val_str(file.keys(), "tokenizer.ggml.model", "none");
  gguf_set_val_f32(file.keys(), "llama.attention.layer_norm_rms_epsilon", 1e-5F);
  set("vocab_size", kVocabulary);
  set("context_length", 512);
  set("embedding_length", kWidth);
  set("feed_forward_length", kHidden);
  set("block_count", 1);
  set("attention.head_count", 4);
  file.add("token_embd.weight", GGML_TYPE_Q6_K, kWidth, kVocabulary);
  for (const std::string norm : {"output", "blk.0.attn", "blk.0.ffn"})
    file.add(norm + "_norm.weight", GGML_TYPE_F32, kWidth);
  for (const std::string part : {"q", "k", "v", "output"})
    file.add("blk.0.attn_" + part + ".weight", GGML_TYPE_Q8_0, kWidth, kWidth);
  const std::string ending = with_experts ? "_exps.weight" : ".weight";
  const std::int64_t matrices = with_experts ? kExperts : 1;
  file.add("blk.0.ffn_gate" + ending, GGML_TYPE_Q4_K, kWidth, kHidden, matrices);
  file.add("blk.0.ffn_up" + ending, GGML_TYPE_Q4_0, kWidth, kHidden, matrices);
  file.add("blk.0.ffn_down" + ending, GGML_TYPE_Q5_K, kHidden, kWidth, matrices);
  if (with_experts) {
    set("expert_count", kExperts);
    set("expert_used_count", 2);
    file.add("blk.0.ffn_gate_inp.weight", GGML_TYPE_F32, kWidth, kExperts);
  }
  return file.save();
}

struct Loaded {
  llama_model_ptr model;
  std::string log;
};

Loaded load(const char* path, bool with_qkern, llama_load_mode mode = LLAMA_LOAD_MODE_MMAP) {
  llama_model_params parameters = llama_model_default_params();
  parameters.use_extra_bufts = with_qkern;
  parameters.load_mode = mode;
  ggml_backend_dev_t no_devices[] = {nullptr};
  parameters.devices = no_devices;
  testing::internal::CaptureStderr();
  llama_model_ptr model(llama_model_load_from_file(path, parameters));
  return {std::move(model), testing::internal::GetCapturedStderr()};
}

llama_context_ptr context_for(const Loaded& loaded) {
  llama_context_params parameters = llama_context_default_params();
  parameters.n_seq_max = 4;
  parameters.n_threads = parameters.n_threads_batch = 2;
  return llama_context_ptr(llama_init_from_model(loaded.model.get(), parameters));
}

// Of a prompt of 20 tokens in each sequence, and then of three more, one at a time.
std::vector<float> logits(llama_context* context, llama_seq_id sequences = 1) {
  std::vector<float> all;
  llama_memory_clear(llama_get_memory(context), true);
  for (llama_pos start = 0, end = 20; end <= 23; start = end++) {
    const llama_batch_ext_ptr batch(llama_batch_ext_init(context));
    for (llama_seq_id sequence = 0; sequence < sequences; ++sequence) {
      for (llama_pos position = start; position < end; ++position) {
        const std::int32_t index = llama_batch_ext_add_token(
            batch.get(), sequence, (position * 53 + sequence * 7) % kVocabulary);
        llama_batch_ext_set_pos(batch.get(), index, &position);
        llama_batch_ext_set_output_logits(batch.get(), index, true);
      }
    }
    EXPECT_EQ(llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch.get()), 0);
    for (std::int32_t i = 0; i < sequences * (end - start); ++i) {
      const float* const row = llama_get_logits_ith(context, i);
      all.insert(all.end(), row, row + kVocabulary);
    }
  }
  return all;
}

// The third largest of the tokens' errors, since rounding may send a token to another expert.
double difference(std::span<const float> one, std::span<const float> other) {
  std::vector<double> errors;
  for (std::size_t i = 0; i < one.size(); i += kVocabulary) {
    const auto row = other.subspan(i, kVocabulary);
    errors.push_back(relative_l2_error(one.subspan(i, kVocabulary),
                                       std::vector<double>(row.begin(), row.end())));
  }
  std::ranges::sort(errors);
  return errors[errors.size() - 3];
}

// Both sides round their activations to int8, each in its own way.
const auto kNearButNotStock = testing::AllOf(testing::Gt(0), testing::Lt(0.04));

class Model : public testing::Test {
 protected:
  Model() {
    llama_log_set([](ggml_log_level, const char*, void*) {}, nullptr);
  }

  ModelFile file_{"model"};
};

TEST_F(Model, TiedEmbeddingsAndFourSequencesAgreeWithStockHoweverLoaded) {
  const char* const path = write_model(file_, false);
  const Loaded stock = load(path, false);
  const std::vector<float> expected = logits(context_for(stock).get(), 4);
  for (const llama_load_mode mode : {LLAMA_LOAD_MODE_MMAP, LLAMA_LOAD_MODE_NONE}) {
    const Loaded ours = load(path, true, mode);
    EXPECT_THAT(ours.log, testing::HasSubstr("qkern: took 99%"));
    EXPECT_EQ(llama_model_size(ours.model.get()), llama_model_size(stock.model.get()));
    EXPECT_THAT(difference(logits(context_for(ours).get(), 4), expected), kNearButNotStock);
  }
}

TEST_F(Model, ExpertsAgreeWithStock) {
  const char* const path = write_model(file_, true);
  const Loaded ours = load(path, true), stock = load(path, false);
  EXPECT_THAT(ours.log, testing::HasSubstr("qkern: took 99%"));
  EXPECT_THAT(difference(logits(context_for(ours).get()), logits(context_for(stock).get())),
              kNearButNotStock);
}

TEST_F(Model, ALoraAdapterAgreesWithStock) {
  ModelFile lora("lora");
  gguf_set_val_str(lora.keys(), "general.type", "adapter");
  gguf_set_val_str(lora.keys(), "adapter.type", "lora");
  gguf_set_val_f32(lora.keys(), "adapter.lora.alpha", 32);
  lora.add("blk.0.ffn_up.weight.lora_a", GGML_TYPE_Q8_0, kWidth, 32);
  lora.add("blk.0.ffn_up.weight.lora_b", GGML_TYPE_F16, 32, kHidden);
  const char* const path = write_model(file_, false);
  const auto adapted = [&](bool with_qkern, float scale) {
    const Loaded loaded = load(path, with_qkern);
    llama_adapter_lora* adapter = llama_adapter_lora_init(loaded.model.get(), lora.save());
    const llama_context_ptr context = context_for(loaded);
    EXPECT_EQ(llama_set_adapters_lora(context.get(), &adapter, 1, &scale), 0);
    return logits(context.get());
  };
  EXPECT_THAT(difference(adapted(true, 1), adapted(false, 1)), kNearButNotStock);
  EXPECT_GT(difference(adapted(true, 1), adapted(true, 0)), 0.2);
}

TEST_F(Model, TwoContextsRunAtOnceAndOneOutlivesTheOther) {
  const Loaded ours = load(write_model(file_, true), true);
  llama_context_ptr first = context_for(ours);
  const llama_context_ptr second = context_for(ours);
  const std::vector<float> alone = logits(second.get());
  std::jthread other([&] {
    EXPECT_EQ(logits(first.get()), alone);
    first.reset();
  });
  EXPECT_EQ(logits(second.get()), alone);
  other.join();
  EXPECT_EQ(logits(second.get()), alone);
}

TEST_F(Model, WeightsAreLeftToAGpuThatWouldMultiplyPrompts) {
  static ggml_backend_device gpu{};
  gpu.iface.get_name = gpu.iface.get_description = [](ggml_backend_dev_t) { return "mock"; };
  gpu.iface.get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_GPU; };
  gpu.iface.supports_op = [](ggml_backend_dev_t, const ggml_tensor* op) {
    return op->op == GGML_OP_MUL_MAT;
  };
  gpu.iface.offload_op = [](ggml_backend_dev_t, const ggml_tensor* op) { return op->ne[1] >= 32; };
  static ggml_backend_reg owner{GGML_BACKEND_API_VERSION, {}, nullptr};
  owner.iface.get_name = [](ggml_backend_reg_t) { return "mock"; };
  owner.iface.get_device_count = [](ggml_backend_reg_t) { return std::size_t{1}; };
  owner.iface.get_device = [](ggml_backend_reg_t, std::size_t) { return &gpu; };
  gpu.reg = &owner;
  ggml_backend_register(&owner);
  const Loaded loaded = load(write_model(file_, true), true);
  ggml_backend_unload(&owner);
  // This GPU has no MUL_MAT_ID, so the experts are all that is taken.
  EXPECT_THAT(loaded.log, testing::HasSubstr("qkern: took 80%"));
}

}  // namespace
}  // namespace qkern::test
