// Several files of one model against their reference, as a user of qkern-bench meets them.
#include <cmath>

#include "benches/program_fixture.hpp"
#include "forward/textbook_llama.hpp"
#include "forward/tiny_llama.hpp"

namespace qkern::bench::forward {
namespace {

class Recipes : public ProgramFixture {
 protected:
  Recipes() {
    write("m-F32.gguf", in_format(Format::f32).file_bytes());
    write("m-Q8_0.gguf", in_format(Format::q8_0).file_bytes());
    write("m-Q4_0.gguf", in_format(Format::q4_0).file_bytes());
  }

  static TinyLlama in_format(Format format) {
    TinyLlama tiny;
    for (auto& [name, tensor] : tiny.tensors) {
      if (tensor.rows > 1) tensor.format = format;
    }
    return tiny;
  }

  static Strings with_files(Strings arguments) {
    arguments.insert(arguments.begin(),
                     {"--model=m-Q8_0.gguf", "--model=m-Q4_0.gguf", "--reference=m-F32.gguf"});
    return arguments;
  }

  static std::vector<TextbookLlama::Vector> probabilities(Format format,
                                                          const std::vector<Token>& text) {
    const LoadedLlama loaded(in_format(format));
    std::vector<TextbookLlama::Vector> all;
    for (const TextbookLlama::Vector& logits : TextbookLlama(loaded.file).logits(text)) {
      const TextbookLlama::Vector odds = std::exp(logits);
      all.emplace_back(odds / odds.sum());
    }
    return all;
  }
};

TEST_F(Recipes, AgreeWithTheTextbookOnTheGivenTokens) {
  const std::vector<Token> text = random_text(70);
  write("ids.json", Json(text).dump());
  const Json rows =
      report_of(QKERN_BENCH,
                with_files({"--tokens=ids.json", "--prompt-length=9", "--benchmark_repetitions=1"}))
          .at("benchmarks");
  std::map<std::string, Json> by_name;
  for (const Json& row : rows) by_name[row.at("name")] = row;
  ASSERT_EQ(by_name.size(), 4U);

  const auto exact = probabilities(Format::f32, text);
  for (const auto& [name, format] : {std::pair{"Q8_0", Format::q8_0}, {"Q4_0", Format::q4_0}}) {
    const auto rounded = probabilities(format, text);
    double surprise = 0, divergence = 0, agreements = 0;
    for (std::size_t i = 0; i + 1 < text.size(); ++i) {
      const TextbookLlama::Vector &p = exact[i], &q = rounded[i];
      surprise -= std::log(q[text[i + 1]]);
      divergence += (p * std::log(p / q)).sum();
      agreements +=
          q[static_cast<std::size_t>(std::ranges::max_element(p) - std::begin(p))] == q.max();
    }
    for (const auto& [phase, tokens] : {std::pair{"prefill", 9}, {"decode", 1}}) {
      const Json& row = by_name.at("recipes/m-" + std::string(name) + "/" + phase);
      const auto counter = [&row](const std::string& key) { return row.at(key).get<double>(); };
      EXPECT_NEAR(counter("perplexity") / std::exp(surprise / 69), 1, 1e-4);
      EXPECT_NEAR(counter("kl_from_reference") / (divergence / 69), 1, 1e-2);
      EXPECT_NEAR(counter("top1_with_reference"), agreements / 69, 1e-9);
      EXPECT_NEAR(counter("tokens_per_second") * counter("cpu_time") * 1e-9, tokens, 1e-3);
      EXPECT_LT(counter("kl_from_reference_low"), counter("kl_from_reference"));
      EXPECT_GT(counter("kl_from_reference_high"), counter("kl_from_reference"));
      EXPECT_LT(counter("top1_with_reference_low"), counter("top1_with_reference"));
    }
  }
}

TEST_F(Recipes, ShareTheTextThatTheReferenceWrites) {
  const process::Result result =
      run(QKERN_BENCH, with_files({"--benchmark_min_time=0.001", "--benchmark_out=run.json"}));
  EXPECT_EQ(result.code, 0) << result.err;
  EXPECT_THAT(result.out,
              testing::ContainsRegex("Recipe +MB +Prompt.*\nQ4_0 .*±.*\nQ8_0 .*reference.wrote"));
  const Json own =
      report_of(QKERN_BENCH, {"--model=m-F32.gguf", "--benchmark_filter=forward_f32/1t/decode"})
          .at("benchmarks")[0];
  const Json rows =
      report_of(QKERN_BENCH, with_files({"--benchmark_repetitions=1"})).at("benchmarks");
  for (const Json& row : rows) {
    EXPECT_EQ(row.at("text_hash"), own.at("text_hash"));
    EXPECT_NEAR(row.at("reference_perplexity").get<double>() / own.at("perplexity").get<double>(),
                1, 1e-4);
  }
}

TEST_F(Recipes, RefuseFilesOfAnotherModel) {
  const auto expect_refused = [&](const TinyLlama& other, const std::string& cause) {
    write("other.gguf", other.file_bytes());
    expect_refusal(QKERN_BENCH, with_files({"--model=other.gguf"}),
                   "other.gguf: it is another model than the reference, m-F32.gguf: " + cause);
  };
  TinyLlama retrained;
  std::ranges::reverse(retrained.tensors["blk.1.ffn_up.weight"].values);
  expect_refused(retrained, "its tensor \"blk.1.ffn_up.weight\" has other values");
  TinyLlama tuned;
  for (float& value : tuned.tensors["output_norm.weight"].values) value *= 1.01F;
  expect_refused(tuned, "its tensor \"output_norm.weight\"");
  TinyLlama untied = in_format(Format::f32);
  untied.add("output.weight", TinyLlama::kVocabulary, TinyLlama::kWidth);
  std::ranges::reverse(untied.tensors["output.weight"].values);
  write("untied.gguf", untied.file_bytes());
  expect_refusal(QKERN_BENCH, {"--model=m-Q8_0.gguf", "--reference=untied.gguf"}, "output.weight");
  TinyLlama smaller;
  smaller.metadata["llama.block_count"] = 1U;
  std::erase_if(smaller.tensors,
                [](const auto& entry) { return entry.first.starts_with("blk.1."); });
  expect_refused(smaller, "it has 1 layers, not 2");
}

TEST_F(Recipes, RefuseFlagsThatDoNotGoTogether) {
  expect_refusal(QKERN_BENCH, {"--model=m-Q8_0.gguf", "--model=m-Q4_0.gguf"}, "need --reference");
  expect_refusal(QKERN_BENCH, {"--reference=m-F32.gguf"}, "--reference needs --model");
  expect_refusal(QKERN_BENCH, with_files({"--model=./m-Q8_0.gguf"}),
                 "another --model has this name");
  expect_refusal(QKERN_BENCH, with_files({"--threads=1,2"}), "expected one count");
  expect_refusal(QKERN_BENCH, with_files({"--prompt-length=301"}), "more than the 300 tokens");
}

}  // namespace
}  // namespace qkern::bench::forward
