// qkern-bench --model, on small models that the tests write.
#include <filesystem>

#include "benches/program_fixture.hpp"
#include "gguf/writer.hpp"
#include "workloads/data.hpp"
#include "workloads/model_plan.hpp"
#include "workloads/routed_product.hpp"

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
  for (const auto& [tensor, matrix, shape, experts_used] : ModelPlan(file).products(m)) {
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

TEST(ModelPlan, EachBatchGoesToOtherExperts) {
  const std::string bytes = tiny_model().bytes();
  const GgufFile file = GgufFile::from_memory(test::bytes_of(bytes));
  std::vector<ModelProduct> products = ModelPlan(file).products(1);
  std::string visited;
  for (int batch = 0; batch < 3; ++batch) {
    run_batch(products,
              [&](const ModelProduct& product) { visited += std::to_string(product.matrix); });
    visited += ' ';
  }
  EXPECT_EQ(visited, "000100 002300 000100 ");
}

TEST(RoutedProduct, EachBatchGoesToOtherExperts) {
  const std::vector<Weights> experts(5);
  RoutedProduct product(experts, 1, 3, false);
  EXPECT_THAT(product.choices(), testing::ElementsAre(0, 1, 2));
  product.move_on();
  EXPECT_THAT(product.choices(), testing::ElementsAre(3, 4, 0));
}

TEST(ModelPlan, AnEmbeddingThatIsNotTiedIsOnlyLookedUp) {
  const Strings products = products_of(tiny_model().tensor("output.weight", test::kF16, {64, 50},
                                                           random_tensor(Format::f16, 50, 64)),
                                       1);
  EXPECT_EQ(products.size(), 6);
  EXPECT_EQ(products.back(), "output.weight 1x50x64");
}

// Each tensor is 2x2, or holds `matrices` of those.
GgufWriter model_of(const char* architecture, const Strings& stems, std::uint64_t matrices = 1) {
  GgufWriter model;
  model.value("general.architecture", architecture);
  for (const std::string& stem : stems) {
    model.tensor(stem + ".weight", test::kF32, {2, 2, matrices}, std::string(16 * matrices, 0));
  }
  return model;
}

TEST(ModelPlan, CountsOnlyWhatATokenOfTextGoesThrough) {
  const Strings just_q{"blk.0.attn_q.weight 1x2x2"};
  EXPECT_EQ(
      products_of(model_of("bert", {"token_embd", "position_embd", "blk.0.attn_q", "cls"}), 1),
      just_q);
  EXPECT_EQ(products_of(model_of("new", {"token_embd", "blk.0.attn_q"})
                            .value("new.attention.causal", false)
                            .value("new.pooling_type", 1U),
                        1),
            just_q);
  EXPECT_EQ(
      products_of(model_of("gemma3", {"blk.0.attn_q", "v.blk.0.attn_q", "a.blk.0.ffn_up", "mm.0"}),
                  1),
      just_q);
  EXPECT_EQ(products_of(model_of("lfm2", {"blk.0.attn_q", "blk.0.shortconv.conv"}), 1), just_q);
  EXPECT_EQ(products_of(model_of("glm4moe", {"blk.0.attn_q", "blk.1.attn_q", "blk.1.nextn.eh_proj"})
                            .value("glm4moe.block_count", 2U)
                            .value("glm4moe.nextn_predict_layers", 1U),
                        1),
            just_q);
  EXPECT_EQ(products_of(
                model_of("deepseek2", {"blk.0.attn_kv_b", "blk.0.attn_k_b", "blk.1.attn_kv_b"}), 1),
            (Strings{"blk.0.attn_k_b.weight 1x2x2", "blk.1.attn_kv_b.weight 1x2x2"}));
  // It looks both ways, but is no encoder.
  EXPECT_EQ(products_of(model_of("dream", {"token_embd"}).value("dream.attention.causal", false), 1)
                .size(),
            1);
}

TEST(ModelPlan, DealsTokensToExpertsThatAreStoredApartOrCountedByLayer) {
  const GgufWriter apart = model_of("llama", {"blk.0.ffn_up.0", "blk.0.ffn_up.1", "blk.0.ffn_up.2"})
                               .value("llama.expert_used_count", 2U);
  EXPECT_EQ(products_of(apart, 1),
            (Strings{"blk.0.ffn_up.0.weight 1x2x2", "blk.0.ffn_up.1.weight 1x2x2"}));
  EXPECT_EQ(products_of(apart, 2),
            (Strings{"blk.0.ffn_up.0.weight 2x2x2", "blk.0.ffn_up.1.weight 1x2x2",
                     "blk.0.ffn_up.2.weight 1x2x2"}));
  const GgufWriter by_layer = model_of("moe", {"blk.0.ffn_up_exps", "blk.1.ffn_up_exps"}, 4)
                                  .value("moe.expert_used_count", std::vector{1U, 2U});
  EXPECT_EQ(products_of(by_layer, 1),
            (Strings{"blk.0.ffn_up_exps.weight 1x2x2", "blk.1.ffn_up_exps.weight 1x2x2",
                     "blk.1.ffn_up_exps.weight 1x2x2"}));
}

TEST(ModelPlan, ListsAMatrixOfUnknownRoleAsLeftOut) {
  const std::string bytes =
      model_of("new", {"blk.0.attn_q", "blk.0.novel", "blk.1.novel", "blk.1.attn_q"}).bytes();
  const GgufFile file = GgufFile::from_memory(test::bytes_of(bytes));
  const ModelPlan plan(file);
  EXPECT_EQ(plan.products(1).size(), 2);
  EXPECT_THAT(plan.left_out(),
              testing::ElementsAre(testing::FieldsAre("novel of unknown role", 2, 0.5)));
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
  EXPECT_EQ(row["threads_used"], 2);
}

TEST_F(GgufRows, TheSummaryNamesWhatIsLeftOut) {
  // 2,920 bytes, beside the 10,000 of the other matrices.
  const GgufWriter model =
      tiny_model().tensor("blk.2.ffn_down.weight", test::kQ8_K, {256, 10}, std::string(2920, 'x'));
  const auto result = run(QKERN_BENCH, with_model(model, {"--threads=1", "--batch=1,16,2"}));
  ASSERT_TRUE(result.ok()) << result.err;
  EXPECT_THAT(result.out, ContainsRegex("products_a8/1t/1 [^/]*leaves out 22.6% of the bytes"));
  EXPECT_THAT(result.out, ContainsRegex("q4_0 33x64 +[0-9.]+ +[0-9.]+"));
  EXPECT_THAT(result.out, HasSubstr("6 a token, with 2 of 4 experts"));
  EXPECT_THAT(result.out, ContainsRegex("a8/1t/1 +a8/1t/16 +a8/1t/2 +f32/1t/1"));
  EXPECT_THAT(result.out, ContainsRegex("Tokens a second, at most +[0-9]+"));
  EXPECT_THAT(result.out, HasSubstr("Q8_K (1 tensor, 22.6% of the matrices' bytes)"));
  for (const std::string& line : lines_of(result.out)) EXPECT_LE(line.size(), 100) << line;
}

TEST_F(GgufRows, RowsThatAlternateAreShownInTheirOwnOrder) {
  const Strings arguments =
      with_model(tiny_model(), {"--threads=1", "--benchmark_filter=^gguf/[^f]"});
  Strings shown;
  for (const std::string& line : lines_of(run(QKERN_BENCH, arguments).out)) {
    if (line.starts_with("gguf/")) shown.push_back(line.substr(0, line.find(' ')));
  }
  EXPECT_EQ(shown, lines_of(run(QKERN_BENCH, {arguments[0], arguments[1], arguments[2],
                                              "--benchmark_list_tests"})
                                .out));
}

TEST_F(GgufRows, AFileThatCannotBeUsedExitsWith2) {
  expect_refusal(QKERN_BENCH, {"--model=absent.gguf"}, "absent.gguf: cannot open");
  write("cut.gguf", tiny_model().bytes().substr(0, 1000));
  expect_refusal(QKERN_BENCH, {"--model=cut.gguf"}, "cut off in tensor");
  expect_refusal(
      QKERN_BENCH,
      with_model(GgufWriter().tensor("output.weight", test::kQ8_K, {256, 2}, std::string(584, 'x')),
                 {}),
      "only Q8_K");
  std::string experts = random_tensor(Format::q8_0, 12, 64);
  experts.replace((2 * 4 + 3) * 68 + 34, 2, "\xFF\xFF");
  const GgufWriter not_finite =
      tiny_model().tensor("blk.2.ffn_down_exps.weight", test::kQ8_0, {64, 4, 3}, experts);
  expect_refusal(
      QKERN_BENCH, with_model(not_finite, {}),
      "tiny.gguf: cannot use tensor \"blk.2.ffn_down_exps.weight\", expert 2: row 3 has");
}

TEST_F(GgufRows, NoOutputMayBeAnInputByAnyPath) {
  const Strings model = with_model(tiny_model(), {"--tokens=ids.txt"});
  const std::string bytes = read("tiny.gguf");
  write("ids.txt", "1 2");
  write("shard.gguf", bytes);
  write("log", "earlier");
  std::filesystem::create_hard_link(path("ids.txt"), path("twin"));
  std::filesystem::create_symlink("tiny.gguf", path("link"));
  std::filesystem::create_symlink("tiny.gguf", path("log.previous"));
  for (const std::string output : {"--benchmark_out=tiny.gguf", "--benchmark_out=link",
                                   "--benchmark_out=twin", "--benchmark_out=shard.gguf",
                                   "--samples=./tiny.gguf", "--samples=ids.txt", "--samples=log"}) {
    expect_refusal(QKERN_BENCH, {model[0], model[1], output}, "would overwrite");
  }
  EXPECT_EQ(read("tiny.gguf"), bytes);
  EXPECT_EQ(read("shard.gguf"), bytes);
  EXPECT_EQ(read("ids.txt") + read("log"), "1 2earlier");
}

TEST_F(GgufRows, NamesCannotSteerTheTerminal) {
  const GgufWriter model = tiny_model().tensor("\033[2J", test::kF32, {2, 2}, std::string(16, 0));
  for (const Strings& arguments : {with_model(model, {"--benchmark_filter=products_a8/1t/1$"}),
                                   Strings{"--model=\033[2J.gguf"}}) {
    const auto result = run(QKERN_BENCH, arguments);
    EXPECT_THAT(result.out + result.err,
                testing::AllOf(HasSubstr("\\x1b[2J"), testing::Not(HasSubstr("\033"))));
  }
}

TEST_F(GgufRows, AModelThatDoesNotFitIsRefusedBeforeLoading) {
  constexpr std::uint64_t kSide = 1 << 19;
  const Strings arguments =
      with_model(GgufWriter().entry("output.weight", test::kF32, {kSide, kSide}, 0), {});
  std::filesystem::resize_file(path("tiny.gguf"), 4 * kSide * kSide + 1024);  // A sparse terabyte.
  const auto result = run(QKERN_BENCH, arguments);
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, HasSubstr("would not fit in memory"));
  EXPECT_THAT(result.err, testing::Not(HasSubstr("Loading")));
}

}  // namespace
}  // namespace qkern::bench
