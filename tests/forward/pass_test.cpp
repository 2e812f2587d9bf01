#include "forward/pass.hpp"

#include <gmock/gmock.h>

#include <set>

#include "forward/textbook_llama.hpp"
#include "groups/gguf/quality.hpp"

namespace qkern::bench::forward {
namespace {

constexpr std::size_t kLogits = TinyLlama::kVocabulary;

std::vector<float> logits_in_batches(const Llama& model, std::span<const Token> text,
                                     std::size_t batch, Options options) {
  Pass pass(model, text.size(), options);
  std::vector<float> all;
  for (std::size_t at = 0; at < text.size(); at += batch) {
    const auto tokens = text.subspan(at, std::min(batch, text.size() - at));
    for (const float logit : pass.feed(tokens, Logits::of_every_token)) all.push_back(logit);
  }
  return all;
}

void expect_textbook_logits(const TinyLlama& tiny) {
  const LoadedLlama loaded(tiny);
  const std::vector<Token> text = random_text(20);
  std::vector<float> expected;
  for (const auto& logits : TextbookLlama(loaded.file).logits(text)) {
    for (const double logit : logits) expected.push_back(static_cast<float>(logit));
  }
  for (const std::size_t batch : {1U, 7U, 20U}) {
    EXPECT_LT(relative_distance(logits_in_batches(loaded.model, text, batch, {}), expected), 1e-5);
  }
  const Options int8{.activations = Activations::int8};
  EXPECT_THAT(relative_distance(logits_in_batches(loaded.model, text, 20, int8), expected),
              testing::AllOf(testing::Gt(1e-3), testing::Lt(0.05)));
}

TEST(ForwardPass, AgreesWithTheTextbook) {
  expect_textbook_logits(TinyLlama());
}

TEST(ForwardPass, UsesAnOutputMatrixAndRopeDivisorsWhereThereAreAny) {
  TinyLlama tiny;
  tiny.add("output.weight", TinyLlama::kVocabulary, TinyLlama::kWidth, Format::f16);
  tiny.add("rope_freqs.weight", 1, TinyLlama::kHeadWidth / 2, Format::f32, 2);
  expect_textbook_logits(tiny);
}

TEST(ForwardPass, Int8LogitsHaveTheSameBitsInAnyBatchOnAnyThreads) {
  const LoadedLlama loaded{TinyLlama()};
  const std::vector<Token> text = random_text(70);
  const auto decoded =
      logits_in_batches(loaded.model, text, 1, {.threads = 1, .activations = Activations::int8});
  for (const int threads : {0, 1, 2, 5}) {
    for (const std::size_t batch : {1U, 3U, 33U, 70U}) {
      const Options options{.threads = threads, .activations = Activations::int8};
      EXPECT_TRUE(logits_in_batches(loaded.model, text, batch, options) == decoded)
          << batch << " tokens at once on " << threads << " threads";
      EXPECT_EQ(last_product_path().activations, Activations::int8);
    }
    EXPECT_TRUE(threads < 2 || last_product_path().threads > 1);
  }
}

TEST(ForwardPass, RewindsAndRefusesToOverflowItsCache) {
  const LoadedLlama loaded{TinyLlama()};
  const std::vector<Token> text = random_text(9);
  const Options options{.activations = Activations::int8};
  const std::vector<float> all = logits_in_batches(loaded.model, text, 9, options);
  Pass pass(loaded.model, 9, options);
  pass.feed(std::span(text).first(5));
  pass.feed(std::span(text).first(4));
  EXPECT_THROW(pass.feed(std::span(text).first(1)), std::invalid_argument);
  pass.rewind(5);
  EXPECT_TRUE(
      std::ranges::equal(pass.feed(std::span(text).subspan(5)), std::span(all).last(kLogits)));
}

TextbookLlama::Vector probabilities_at(const std::vector<float>& logits, std::size_t position) {
  TextbookLlama::Vector odds(kLogits);
  for (std::size_t i = 0; i < kLogits; ++i)
    odds[i] = std::exp(double{logits[position * kLogits + i]});
  return odds / odds.sum();
}

TEST(ForwardQuality, FollowsItsDefinitionsAcrossBatches) {
  const LoadedLlama loaded{TinyLlama()};
  const std::vector<Token> text = random_text(kObservedTokens + 20);
  const auto f32 = logits_in_batches(loaded.model, text, text.size(), {});
  const auto int8 =
      logits_in_batches(loaded.model, text, text.size(), {.activations = Activations::int8});
  double f32_log = 0, int8_log = 0, divergence = 0, agreements = 0;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    const TextbookLlama::Vector p = probabilities_at(f32, i), q = probabilities_at(int8, i);
    f32_log += std::log(p[text[i + 1]]);
    int8_log += std::log(q[text[i + 1]]);
    divergence += (p * std::log(p / q)).sum();
    agreements +=
        q[static_cast<std::size_t>(std::ranges::max_element(p) - std::begin(p))] == q.max();
  }
  const auto count = static_cast<double>(text.size() - 1);
  const Quality quality = measure_quality(loaded.model, text);
  EXPECT_NEAR(quality.f32.perplexity / std::exp(-f32_log / count), 1, 1e-6);
  EXPECT_NEAR(quality.int8.perplexity / std::exp(-int8_log / count), 1, 1e-9);
  EXPECT_NEAR(quality.kl_divergence / (divergence / count), 1, 1e-4);
  EXPECT_EQ(quality.top1_agreement, agreements / count);
  EXPECT_LT(quality.top1_agreement, 1);
}

TEST(ForwardQuality, NamesTheMatricesThatAnOutlierHurts) {
  TinyLlama tiny;
  // One channel dwarfs its block, and the gate ignores it, so the gate's error is all that is left.
  tiny.tensors["blk.1.ffn_norm.weight"].values[0] = 100;
  std::vector<float>& gate = tiny.tensors["blk.1.ffn_gate.weight"].values;
  for (std::size_t i = 0; i < gate.size(); i += TinyLlama::kWidth) gate[i] = 0;

  const LoadedLlama loaded(tiny);
  const auto errors = measure_quality(loaded.model, random_text(30)).matrix_errors;
  ASSERT_EQ(errors.size(), 7 * TinyLlama::kLayers + 1);
  EXPECT_EQ(errors[0].name, "blk.1.ffn_gate");
  EXPECT_GT(errors[0].error, 0.05);
  EXPECT_LT(errors[1].error, 0.02);
  EXPECT_GT(errors.back().error, 0.001);
}

TEST(ForwardQuality, ASampledTextIsRepeatableVariedAndLikely) {
  const LoadedLlama loaded{TinyLlama()};
  const std::vector<Token> text = sample_text(loaded.model, 100);
  EXPECT_EQ(text[0], 7);
  EXPECT_EQ(text, sample_text(loaded.model, 100));
  EXPECT_GT(std::set(text.begin(), text.end()).size(), 30);
  EXPECT_LT(measure_quality(loaded.model, text).f32.perplexity,
            measure_quality(loaded.model, random_text(100)).f32.perplexity / 2);
}

}  // namespace
}  // namespace qkern::bench::forward
