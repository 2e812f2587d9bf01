// The gpu/gguf/ rows of qkern-bench --model.
#include "benches/program_fixture.hpp"
#include "gguf/writer.hpp"
#include "groups/gpu/device_row.hpp"
#include "workloads/data.hpp"
#include "workloads/model_file.hpp"

namespace qkern::bench {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string random_tensor(Format format, std::size_t rows, std::size_t cols) {
  std::string bytes(file_bytes(format, rows, cols), '\0');
  Weights::from_f32(format, random_normal(rows * cols, rows), rows, cols)
      .to_bytes(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

class GpuModelRows : public ProgramFixture {
 protected:
  GpuModelRows() {
    write("tiny.gguf",
          test::GgufWriter()
              .value("general.architecture", "llama")
              .value("llama.expert_used_count", 2U)
              .tensor("blk.0.attn_q.weight", test::kQ4_0, {64, 33},
                      random_tensor(Format::q4_0, 33, 64))
              .tensor("blk.0.ffn_up_exps.weight", test::kQ8_0, {32, 16, 4},
                      random_tensor(Format::q8_0, 64, 32))
              .tensor("token_embd.weight", test::kF16, {64, 50}, random_tensor(Format::f16, 50, 64))
              .bytes());
  }
};

TEST_F(GpuModelRows, AreCheckedOnTheModelsWeights) {
  if (gpu::device_is_absent()) GTEST_SKIP() << "no device";
  // One small shape keeps the other rows quick.
  const process::Result result =
      run(QKERN_BENCH, {"--check-gpu", "--model=tiny.gguf", "--batch=1,5", "--shapes=1x16x32"});
  ASSERT_TRUE(result.ok()) << result.out << result.err;
  for (const char* row :
       {"products_a8/1", "products_f32/1", "products_a8/5", "products_f32/5", "q4_0_a8/hot/1x33x64",
        "q4_0_f32/cold/5x33x64", "q8_0_a8/cold/5x16x32", "f16_f32/hot/5x50x64"}) {
    EXPECT_THAT(lines_of(result.out), testing::Contains(std::string("ok      gpu/gguf/") + row));
  }
}

TEST_F(GpuModelRows, AreSummarizedAsTokensASecond) {
  open_user_model(path("tiny.gguf").string());
  const Counters counters{{"tokens_per_second", 1234}};
  const Result results[] = {{.name = "gguf/products_a8/1t/1", .counters = counters},
                            {.name = "gpu/gguf/q4_0_a8/hot/1x33x64"},
                            {.name = "gpu/gguf/products_f32/1", .failure = "wrong"},
                            {.name = "gpu/gguf/products_a8/1", .counters = counters}};
  std::ostringstream out;
  summarize_model(results, out);
  EXPECT_THAT(lines_of(out.str()),
              testing::ElementsAre(testing::MatchesRegex(
                  "gpu/gguf/products_a8/1 +1234 tokens a second, for the matrix products alone")));
}

TEST_F(GpuModelRows, AreMissedOnlyWhenAskedForAlone) {
  if (gpu::backend() != gpu::Backend::emulator && !gpu::unavailable_reason()) {
    GTEST_SKIP() << "there is a device";
  }
  expect_refusal(QKERN_BENCH, {"--model=tiny.gguf", "--benchmark_filter=^gpu/gguf"},
                 "gpu is unavailable: no device");
  const process::Result plain = run(QKERN_BENCH, {"--model=tiny.gguf", "--benchmark_list_tests"});
  EXPECT_THAT(plain.out, HasSubstr("gguf/products_a8"));
  EXPECT_THAT(plain.err, Not(HasSubstr("gpu is unavailable")));
}

TEST_F(GpuModelRows, AreMissedOnlyWhenAskedForAloneInABuildWithoutThem) {
  for (const std::string filter : {"^gpu/gguf", "gpu/qgemm_i8", "."}) {
    expect_refusal(LEFT_OUT_BENCH, {"--benchmark_filter=" + filter}, "gpu is unavailable: off");
  }
  // The form of --model's own filter.
  const std::string both = "--benchmark_filter=^gguf/products_|^gpu/gguf/products_";
  EXPECT_THAT(run(LEFT_OUT_BENCH, {both}).err, Not(HasSubstr("unavailable")));
}

}  // namespace
}  // namespace qkern::bench
