// qkern-bench itself: its rows' names, its own flags, and that each group verifies and runs.
#include <qkern/format.hpp>
#include <qkern/options.hpp>

#include "benches/program_fixture.hpp"

namespace qkern::bench {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsSupersetOf;

using Suites = ProgramFixture;

TEST_F(Suites, WithNoFilterTheCoreRowsRunWithin100Columns) {
  const auto result = run(QKERN_BENCH, {"--benchmark_out=out.json"});
  ASSERT_TRUE(result.ok()) << result.err;
  const Json report = Json::parse(read("out.json"));
  EXPECT_EQ(column_of(report["benchmarks"], "name"), lines_of(read(CORE_NAMES)));
  for (const std::string& line : lines_of(result.out)) EXPECT_LE(line.size(), 100) << line;
  for (const char* key :
       {"cpu_model", "isa", "read_order", "compiler", "compiler_flags", "commit", "threads"}) {
    EXPECT_TRUE(report["context"].contains(key)) << key;
  }

  const Json& gemm = report["benchmarks"][0];
  const double nanoseconds = gemm["cpu_time"];
  EXPECT_NEAR(gemm["items_per_second"].get<double>() * nanoseconds * 1e-9, 2 * 64 * 64 * 64, 1);
  EXPECT_NEAR(gemm["roofline"], gemm["floor_ns"].get<double>() / nanoseconds, 1e-6);
}

TEST_F(Suites, ListsEveryGroup) {
  EXPECT_THAT(lines_of(run(QKERN_BENCH, {"--benchmark_list_tests"}).out),
              IsSupersetOf({"qgemv/128", "ceiling/read_memory/1t", "isa/int4_a8/portable/8x512x512",
                            "model/q4_0_a8/mt_cold/512x4096x11008/real_time",
                            "model/decoder_layer_int4_a8/1t_hot/1x11008x4096"}));
}

TEST_F(Suites, CeilingsBringTheRatiosToThem) {
  const auto result = run(QKERN_BENCH, {"--benchmark_filter=^ceiling/|qgemv/512|rms_norm/768"});
  EXPECT_TRUE(result.ok()) << result.err;
  EXPECT_THAT(result.out, ContainsRegex("qgemv/512 +ceiling/int8_multiply/1t +[0-9.]+x"));
  EXPECT_THAT(result.out, ContainsRegex("rms_norm/768 +ceiling/rms_norm/plain/768 +[0-9.]+x"));
}

TEST_F(Suites, EveryFormatRunsTheUsersShapes) {
  const Json report =
      report_of(QKERN_BENCH, {"--shapes=3x5x7,1x133x256,3x5x7", "--benchmark_filter=^model/.*hot"});
  const Strings names = column_of(report["benchmarks"], "name");
  for (const Format format : all_formats) {
    const std::string kernel = "model/" + std::string(format_name(format));
    EXPECT_THAT(names, Contains(kernel + "_f32/mt_hot/1x133x256/real_time"));
    EXPECT_THAT(names, Contains(kernel + "_a8/1t_hot/1x133x256").Times(is_float(format) ? 0 : 1));
    EXPECT_THAT(names, Contains(kernel + "_f32/1t_hot/3x5x7").Times(block_depth(format) == 1));
  }
  EXPECT_THAT(names, Contains("model/bf16_bf16/1t_hot/1x133x256")
                         .Times(activations_used(Format::bf16, 256,
                                                 {.activations = Activations::bf16,
                                                  .isa = best_isa()}) == Activations::bf16
                                    ? 1
                                    : 0));
  for (const std::string kernel : {"row_int8_a8row", "row_int4_a8row", "qgemm_i8", "int8_f32",
                                   "int8_a8", "int4_f32", "int4_a8"}) {
    EXPECT_THAT(names, Contains("model/" + kernel + "/1t_hot/3x5x7"));
  }
  EXPECT_THAT(report["context"]["unavailable/model/q4_0_a8/3x5x7"], HasSubstr("multiple of 32"));
  for (const Json& row : report["benchmarks"]) EXPECT_GT(row["roofline"], 0) << row["name"];
}

TEST_F(Suites, AKernelWithTwoNamesHasOneFloor) {
  const Json rows =
      report_of(QKERN_BENCH,
                {"--shapes=64x64x64", "--benchmark_filter=/(row_)?int8_a8/1t_hot"})["benchmarks"];
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0]["floor_ns"], rows[1]["floor_ns"]);
}

TEST_F(Suites, ShapesAloneSelectTheModelGroup) {
  const Strings names =
      lines_of(run(QKERN_BENCH, {"--shapes=1x2x32", "--benchmark_list_tests"}).out);
  EXPECT_THAT(names, Contains("model/int4_a8/1t_cold/1x2x32"));
  EXPECT_THAT(names, testing::Each(ContainsRegex("^model/.*/1x2x32")));
}

TEST_F(Suites, BatchesAndThreadsAreSwept) {
  const Json report = report_of(QKERN_BENCH, {"--shapes=1x512x64", "--batch=2,5,2", "--threads=1,3",
                                              "--benchmark_filter=^model/q8_0_a8/.*hot"});
  EXPECT_THAT(column_of(report["benchmarks"], "name"),
              testing::ElementsAre(
                  "model/q8_0_a8/1t_hot/2x512x64", "model/q8_0_a8/3t_hot/2x512x64/real_time",
                  "model/q8_0_a8/1t_hot/5x512x64", "model/q8_0_a8/3t_hot/5x512x64/real_time"));
  EXPECT_EQ(report["benchmarks"][1]["threads_used"], 3);
  for (const std::string list : {"", "0", "1,", "1,,2", "-1", "two", "99999"}) {
    expect_refusal(QKERN_BENCH, {"--batch=" + list}, "--batch: expected a whole number");
    expect_refusal(QKERN_BENCH, {"--threads=" + list}, "--threads: expected a whole number");
  }
}

TEST_F(Suites, RefusesShapesThatAreMalformedOrTooLarge) {
  for (const std::string shapes : {"", "8x8", "8x8x8x8", "0x8x8", "-1x8x8", "8x8x8,", "8x8x1e3"}) {
    expect_refusal(QKERN_BENCH, {"--shapes=" + shapes}, "malformed");
  }
  for (const std::string shapes :
       {"1x9999999x9999999", "4294967296x4294967296x1", "1x1x99999999999999999999999"}) {
    expect_refusal(QKERN_BENCH, {"--shapes=" + shapes}, "would not fit in memory");
  }
}

TEST_F(Suites, ColdRowsNormsAndTheDecoderLayerRun) {
  const Json report = report_of(
      QKERN_BENCH, {"--benchmark_filter=^model/(qgemm_i8/1t_cold/1x512x512|.*_norm/1t_hot/64x768|"
                    "decoder_layer_q4_0_a8/1t_hot/1x4864x896)"});
  EXPECT_EQ(report["benchmarks"].size(), 4);
}

TEST_F(Suites, LoadingAndSharedInputsRun) {
  const Json report =
      report_of(QKERN_BENCH, {"--benchmark_filter=^model/(qkv_.*/1t_hot/1x|from_bytes_q5_1)"});
  ASSERT_EQ(report["benchmarks"].size(), 4);
  EXPECT_EQ(report["benchmarks"][1]["error"], report["benchmarks"][2]["error"]);
  EXPECT_GT(report["benchmarks"][3]["bytes_per_second"], 0);
}

TEST_F(Suites, ShapesSayWhichRowsTheyReplace) {
  expect_refusal(QKERN_BENCH, {"--shapes=1x8x32", "--benchmark_filter=^model/rms_norm"},
                 "model/rms_norm is unavailable: --shapes replaces its sizes");
}

TEST_F(Suites, EachTierIsListedAndThenRunOrRefused) {
  const std::string listing = run(QKERN_BENCH, {"--list-isas", "--isa=portable"}).out;
  EXPECT_THAT(listing, ContainsRegex("portable +yes +yes +chosen"));
  for (const Isa isa : all_isas) {
    const std::string name(isa_name(isa));
    EXPECT_THAT(listing, HasSubstr(name));
    if (!isa_supported(isa)) {
      expect_refusal(QKERN_BENCH, {"--isa=" + name}, "cannot use " + name);
      continue;
    }
    const Json report = report_of(
        QKERN_BENCH,
        {"--isa=" + name, "--benchmark_filter=^qgemv/128|^isa/q4_0_a8/" + name + "/8x512"});
    EXPECT_EQ(report["context"]["isa"], name);
    EXPECT_EQ(report["benchmarks"].size(), 2);
  }
}

TEST_F(Suites, RefusesAnUnknownTier) {
  expect_refusal(QKERN_BENCH, {"--isa=mmx"}, "unknown instruction set 'mmx'");
  const auto result = run(QKERN_BENCH, {}, {"QKERN_ISA=mmx"});
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, HasSubstr("mmx"));
}

TEST_F(Suites, HelpNamesTheFlagsOfEveryPart) {
  const auto result = run(QKERN_BENCH, {"--help"});
  EXPECT_TRUE(result.ok());
  for (const char* flag : {"--isa", "--shapes", "--samples", "--benchmark_filter"}) {
    EXPECT_THAT(result.out, HasSubstr(flag));
  }
  for (const std::string& line : lines_of(result.out)) EXPECT_LE(line.size(), 100) << line;
}

}  // namespace
}  // namespace qkern::bench
