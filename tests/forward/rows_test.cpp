// The forward pass as a user of qkern-bench meets it.
#include "benches/program_fixture.hpp"
#include "forward/tiny_llama.hpp"
#include "groups/gguf/quality.hpp"
#include "groups/gguf/tokens.hpp"
#include "support/usage_error.hpp"

namespace qkern::bench::forward {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class ForwardRows : public ProgramFixture {
 protected:
  ForwardRows() { write("tiny.gguf", TinyLlama().file_bytes()); }

  static Strings with_model(Strings arguments) {
    arguments.insert(arguments.begin(), {"--model=tiny.gguf", "--benchmark_filter=^gguf/forward"});
    return arguments;
  }

  std::vector<Token> tokens_in(const std::string& text) {
    write("ids.txt", text);
    return read_tokens(path("ids.txt"), {.vocabulary = 200, .context = 5});
  }

  std::string refusal_of(const std::string& text) {
    try {
      tokens_in(text);
    } catch (const UsageError& error) {
      return error.what();
    }
    return "accepted";
  }
};

TEST_F(ForwardRows, ReportSpeedAndQualityOnTheGivenTokens) {
  const std::vector<Token> text = random_text(40);
  write("ids.json", Json(text).dump());
  const Json rows =
      report_of(QKERN_BENCH, with_model({"--tokens=ids.json", "--threads=1,3"})).at("benchmarks");
  ASSERT_THAT(
      column_of(rows, "name"),
      ElementsAre("gguf/forward_a8/1t/prefill", "gguf/forward_a8/1t/decode",
                  "gguf/forward_a8/3t/prefill/real_time", "gguf/forward_a8/3t/decode/real_time",
                  "gguf/forward_f32/1t/prefill", "gguf/forward_f32/1t/decode",
                  "gguf/forward_f32/3t/prefill/real_time", "gguf/forward_f32/3t/decode/real_time"));

  const Quality quality = measure_quality(LoadedLlama(TinyLlama()).model, text);
  const auto counter = [&](std::size_t row, const std::string& name) {
    return rows[row].at(name).get<double>();
  };
  EXPECT_EQ(counter(3, "threads_used"), 3);
  EXPECT_NEAR(counter(0, "perplexity") / quality.int8.perplexity, 1, 1e-6);
  EXPECT_NEAR(counter(7, "perplexity") / quality.f32.perplexity, 1, 1e-6);
  EXPECT_NEAR(counter(1, "kl_divergence") / quality.kl_divergence, 1, 1e-3);
  EXPECT_NEAR(counter(2, "top1_agreement"), quality.top1_agreement, 1e-9);
  EXPECT_EQ(counter(0, "error_of_" + quality.matrix_errors[0].name),
            counter(0, "worst_matrix_error"));
  EXPECT_NEAR(counter(0, "median_matrix_error"), quality.matrix_errors[7].error, 1e-6);
  EXPECT_FALSE(rows[4].contains("kl_divergence"));
  EXPECT_NEAR(counter(2, "tokens_per_second") * counter(2, "real_time") * 1e-9, 40, 1e-3);
  EXPECT_NEAR(counter(3, "tokens_per_second") * counter(3, "real_time") * 1e-9, 1, 1e-3);
  EXPECT_NEAR(counter(0, "qkern_share") + counter(0, "time_share_attention") +
                  counter(0, "time_share_silu"),
              1, 1e-9);
}

TEST_F(ForwardRows, WriteTheirOwnTextWithoutTokens) {
  const process::Result result = run(QKERN_BENCH, with_model({"--threads=1"}));
  EXPECT_EQ(result.code, 0) << result.err;
  EXPECT_THAT(result.out, AllOf(HasSubstr("On 128 tokens that the model wrote"),
                                HasSubstr("over 15 matrices, and most in\n  ")));
}

TEST_F(ForwardRows, AreUnavailableWithTheReasonWhileOtherRowsRun) {
  TinyLlama tiny;
  tiny.metadata["llama.rope.scaling.type"] = "yarn";
  write("yarn.gguf", tiny.file_bytes());
  const process::Result result = run(QKERN_BENCH, {"--model=yarn.gguf", "--benchmark_list_tests"});
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.out, AllOf(HasSubstr("gguf/products_a8/"), Not(HasSubstr("forward"))));
  EXPECT_THAT(result.err,
              HasSubstr("gguf/forward is unavailable: the forward pass lacks rope scaling"));
}

TEST_F(ForwardRows, FailRatherThanReportFiguresThatAreNotFinite) {
  TinyLlama tiny;
  tiny.tensors["output_norm.weight"].values.assign(TinyLlama::kWidth, 3e38F);
  write("tiny.gguf", tiny.file_bytes());
  const Json rows = report_of(QKERN_BENCH, with_model({"--threads=1"}), 1).at("benchmarks");
  EXPECT_THAT(column_of(rows, "error_message"),
              AllOf(testing::SizeIs(4), testing::Each(HasSubstr("finite"))));
}

TEST_F(ForwardRows, RefuseTokensThatCannotBeUsed) {
  write("ids.txt", "1 2 200");
  expect_refusal(QKERN_BENCH, with_model({"--tokens=ids.txt"}), "ids.txt: '200' at position 3");
  expect_refusal(QKERN_BENCH, with_model({"--tokens=absent.txt"}), "absent.txt");
  expect_refusal(QKERN_BENCH, {"--tokens=ids.txt"}, "--tokens needs --model");
}

TEST_F(ForwardRows, ReadTokensAsPeopleSaveThem) {
  using namespace std::string_literals;
  for (const std::string& text : {"1 20 199"s, "1,20,199,\n"s, "[1, 20, 199]\n"s, "[[1,20,199]]"s,
                                  "\xef\xbb\xbf 1\r\n20\r\n\t199\r\n"s,
                                  "\xff\xfe"
                                  "1\0 \0"
                                  "2\0"
                                  "0\0 \0"
                                  "1\0"
                                  "9\0"
                                  "9\0"s}) {
    EXPECT_THAT(tokens_in(text), ElementsAre(1, 20, 199)) << text;
  }
}

TEST_F(ForwardRows, NameABadTokenWithItsPosition) {
  for (const std::string bad : {"-1", "200", "2.5", "1e2", "x", "4294967297", "3]"}) {
    EXPECT_THAT(refusal_of("1 " + bad + " 2"), HasSubstr("'" + bad + "' at position 2"));
  }
  EXPECT_THAT(refusal_of("[1, 2, 3"), HasSubstr("does not end with ]"));
  EXPECT_THAT(refusal_of("[[1, 2], [3, 4]]"), HasSubstr("'2]' at position 2"));
  EXPECT_THAT(refusal_of("[]"), HasSubstr("at least 2 ids, and it has 0"));
  EXPECT_THAT(refusal_of("1"), HasSubstr("at least 2 ids, and it has 1"));
  EXPECT_EQ(refusal_of("1 2 3 4 5"), "accepted");
  EXPECT_THAT(refusal_of("1 2 3 4 5 6"), HasSubstr("context length of 5"));
}

}  // namespace
}  // namespace qkern::bench::forward
