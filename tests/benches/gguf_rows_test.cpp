// qkern-bench --model, on small models that the tests write.
#include <filesystem>

#include "benches/program_fixture.hpp"
#include "gguf/writer.hpp"
#include "workloads/data.hpp"
#include "workloads/model_plan.hpp"

namespace qkern::bench {
namespace {

using test::GgufWriter;
using testing::ContainsRegex;
using testing::HasSubstr;

std::string random_tensor(Format format, std::size_t rows, std::size_t cols) {
  std::string bytes(file_bytes(format, rows, cols), '\0');
  Weights::from_f32(format, random_normal(rows * cols, rows), rows, cols)
      .to_bytes(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

// Its tensors are in the order of the alphabet, and it ties its output head to its embedding.
GgufWriter tiny_model() {
  return GgufWriter()
      .value("general.architecture", "llama")
      .value("llama.expert_used_count", 2U)
      .tensor("blk.10.attn_q.weight", test::kQ4_0, {64, 33}, random_tensor(Format::q4_0, 33, 64))
      .tensor("blk.2.attn_k.weight", test::kQ4_0, {64, 33}, random_tensor(Format::q4_0, 33, 64))
      .tensor("blk.2.attn_norm.weight", test::kF32, {64}, random_tensor(Format::f32, 1, 64))
      .tensor("blk.2.attn_q.weight", test::kF16, {64, 16}, random_tensor(Format::f16, 16, 64))
      .tensor("blk.2.ffn_up_exps.bias", test::kF32, {16, 4}, random_tensor(Format::f32, 4, 16))
      .tensor("blk.2.ffn_up_exps.weight", test::kQ8_0, {32, 16, 4},
              random_tensor(Format::q8_0, 64, 32))
      .tensor("token_embd.weight", test::kQ8_0, {64, 50}, random_tensor(Format::q8_0, 50, 64));
}
constexpr double kValuesAToken = 2 * 33 * 64 + 16 * 64 + 2 * 16 * 32 + 50 * 64;

Strings products_of(const GgufWriter& model, std::size_t m) {
  const std::string bytes = model.bytes();
  const GgufFile file = GgufFile::from_memory(test::bytes_of(bytes));
  Strings products;
  for (const auto& [tensor, matrix, shape] : ModelPlan(file).products(m)) {
    products.push_back(std::string(tensor->name) + ' ' + shape.name());
  }
  return products;
}

TEST(ModelPlan, FollowsTheModelsOrderAndDealsTokensToExperts) {
  EXPECT_THAT(
      products_of(tiny_model(), 3),
      testing::ElementsAre("blk.2.attn_q.weight 3x16x64", "blk.2.attn_k.weight 3x33x64",
                           "blk.2.ffn_up_exps.weight 2x16x32", "blk.2.ffn_up_exps.weight 2x16x32",
                           "blk.2.ffn_up_exps.weight 1x16x32", "blk.2.ffn_up_exps.weight 1x16x32",
                           "blk.10.attn_q.weight 3x33x64", "token_embd.weight 3x50x64"));
}

TEST(ModelPlan, AnEmbeddingThatIsNotTiedIsOnlyLookedUp) {
  const Strings products = products_of(tiny_model().tensor("output.weight", test::kF16, {64, 50},
                                                           random_tensor(Format::f16, 50, 64)),
                                       1);
  EXPECT_EQ(products.size(), 6);
  EXPECT_EQ(products.back(), "output.weight 1x50x64");
}

class GgufRows : public ProgramFixture {
 protected:
  Strings with_model(const GgufWriter& model, Strings arguments) {
    write("tiny.gguf", model.bytes());
    arguments.emplace_back("--model=tiny.gguf");
    return arguments;
  }
};

TEST_F(GgufRows, EachFormatAndShapeHasOneRowAVariant) {
  const Json report =
      report_of(QKERN_BENCH,
                with_model(tiny_model(), {"--batch=3", "--threads=1", "--benchmark_repetitions=1",
                                          "--benchmark_filter=^gguf/(f16|q._0_a8)"}));
  EXPECT_THAT(
      column_of(report["benchmarks"], "name"),
      testing::UnorderedElementsAre("gguf/f16_f32/1t_hot/3x16x64", "gguf/f16_f32/1t_cold/3x16x64",
                                    "gguf/q4_0_a8/1t_hot/3x33x64", "gguf/q4_0_a8/1t_cold/3x33x64",
                                    "gguf/q8_0_a8/1t_hot/3x16x32", "gguf/q8_0_a8/1t_cold/3x16x32",
                                    "gguf/q8_0_a8/1t_hot/3x50x64", "gguf/q8_0_a8/1t_cold/3x50x64"));
  for (const Json& row : report["benchmarks"]) {
    // Only quantized activations give an error this large.
    EXPECT_EQ(row["error"] > 1e-3, row["name"].get<std::string>()[5] == 'q') << row["name"];
  }
  EXPECT_EQ(report["context"]["model"], "tiny.gguf");
}

TEST_F(GgufRows, ProductsCountTokensWorkAndThreads) {
  const Json report =
      report_of(QKERN_BENCH, with_model(tiny_model(), {"--batch=5", "--threads=2",
                                                       "--benchmark_filter=^gguf/products_a8"}));
  const Json& row = report["benchmarks"][0];
  EXPECT_EQ(row["name"], "gguf/products_a8/2t/5/real_time");
  EXPECT_GT(row["repetitions"], 1);
  const double seconds = row["real_time"].get<double>() * 1e-9;
  EXPECT_NEAR(row["tokens_per_second"].get<double>() * seconds, 5, 1e-6);
  EXPECT_NEAR(row["items_per_second"].get<double>() * seconds, 2 * 5 * kValuesAToken, 1);
  for (const std::string share : {"time_share_", "byte_share_"}) {
    double sum = 0;
    for (const char* format : {"f16", "q4_0", "q8_0"}) sum += row[share + format].get<double>();
    EXPECT_NEAR(sum, 1, 1e-6) << share;
  }
  double roofline = 0;
  for (const std::string format : {"f16", "q4_0", "q8_0"}) {
    roofline += row["roofline_" + format].get<double>() * row["time_share_" + format].get<double>();
  }
  EXPECT_NEAR(roofline, row["roofline"], 1e-6);
  EXPECT_EQ(row["left_out_share"], 0);
#ifdef _OPENMP
  EXPECT_EQ(row["threads_used"], 2);
#endif
}

TEST_F(GgufRows, TheSummaryNamesWhatIsLeftOut) {
  // 740 bytes, beside the 10,000 of the other matrices.
  const GgufWriter model =
      tiny_model().tensor("blk.2.ffn_down.weight", test::kIq2Xs, {256, 10}, std::string(740, 'x'));
  const auto result = run(QKERN_BENCH, with_model(model, {"--threads=1", "--batch=1,16,2"}));
  ASSERT_TRUE(result.ok()) << result.err;
  EXPECT_THAT(result.err, ContainsRegex("Loading tiny.gguf .* 100%"));
  EXPECT_THAT(result.out, ContainsRegex("products_a8/1t/1 .*leaves out 6.89% of the bytes"));
  EXPECT_THAT(result.out, ContainsRegex("q4_0 33x64 +[0-9.]+ +[0-9.]+"));
  EXPECT_THAT(result.out, HasSubstr("6 a token, with 2 of 4 experts"));
  EXPECT_THAT(result.out, ContainsRegex("a8/1t/1 +a8/1t/2 +a8/1t/16 +f32/1t/1"));
  EXPECT_THAT(result.out, ContainsRegex("Tokens a second, at most +[0-9]+"));
  EXPECT_THAT(result.out, HasSubstr("IQ2_XS (1 tensor, 6.89% of the matrices' bytes)"));
  for (const std::string& line : lines_of(result.out)) EXPECT_LE(line.size(), 120) << line;
}

TEST_F(GgufRows, AFileThatCannotBeUsedExitsWith2) {
  expect_refusal(QKERN_BENCH, {"--model=absent.gguf"}, "absent.gguf: cannot open");
  write("cut.gguf", tiny_model().bytes().substr(0, 1000));
  expect_refusal(QKERN_BENCH, {"--model=cut.gguf"}, "cut off in tensor");
  expect_refusal(
      QKERN_BENCH,
      with_model(GgufWriter().tensor("w", test::kIq2Xs, {256, 2}, std::string(148, 'x')), {}),
      "only IQ2_XS");
  const GgufWriter not_finite =
      tiny_model().tensor("bad", test::kQ8_0, {32, 2}, std::string(68, '\xFF'));
  expect_refusal(QKERN_BENCH, with_model(not_finite, {}), "tiny.gguf: cannot use tensor \"bad\"");
}

TEST_F(GgufRows, AModelThatDoesNotFitIsRefusedBeforeLoading) {
  constexpr std::uint64_t kSide = 1 << 19;
  const Strings arguments = with_model(GgufWriter().entry("w", test::kF32, {kSide, kSide}, 0), {});
  std::filesystem::resize_file(path("tiny.gguf"), 4 * kSide * kSide + 1024);  // A sparse terabyte.
  const auto result = run(QKERN_BENCH, arguments);
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, HasSubstr("would not fit in memory"));
  EXPECT_THAT(result.err, testing::Not(HasSubstr("Loading")));
}

}  // namespace
}  // namespace qkern::bench
