#include <fstream>
#include <random>

#include "compare/made_up_runs.hpp"
#include "runs/input_text.hpp"
#include "support/process.hpp"

namespace qkern::compare {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Row only_row(const std::string& file) {
  const compare::Run run = parse_run(file, "run.json");
  EXPECT_EQ(run.rows.size(), 1U);
  return run.rows.at(0);
}

std::string refusal(const std::string& file) {
  return refusal_of([&] { parse_run(file, "run.json"); });
}

std::string aggregate(const std::string& statistic, double time) {
  return entry(
      "a_" + statistic, time,
      R"(, "run_name": "a", "run_type": "aggregate", "repetitions": 3, "aggregate_name": ")" +
          statistic + '"');
}

std::string sample_record(const std::string& members, int version = 1) {
  return fmt::format("{{\"schema\":\"qkern-samples\",\"version\":{},{}}}\n", version, members);
}

TEST(Reader, ConvertsTimeUnits) {
  const Comparison result =
      compare_files(file_of({entry("a", 1.8)}), file_of({entry("a", 0.0022, "", "us")}));
  EXPECT_NEAR(ratio_of(result.rows[0]).value, 1.2222, 1e-4);
  EXPECT_EQ(only_row(file_of({entry("a", 2, "", "ms")})).time_ns, 2e6);
  EXPECT_EQ(only_row(file_of({entry("a", 2, "", "s")})).time_ns, 2e9);
  EXPECT_THAT(refusal(file_of({entry("a", 2, "", "min")})), HasSubstr("time_unit of 'a' is 'min'"));
}

TEST(Reader, KeepsTheMedianOfEachOtherCounter) {
  const Row row = only_row(file_of({entry("a", 1, R"(, "x": 2)"), entry("a", 1, R"(, "x": 4)")}));
  EXPECT_EQ(row.counters, (std::map<std::string, double>{{"x", 3}}));
}

TEST(Reader, ReadsCpuTimeOnRequest) {
  EXPECT_EQ(parse_run(file_of({entry("a", 2)}), "", TimeKind::cpu).rows[0].time_ns, 7);
}

TEST(Reader, AggregatesBesideSamplesAreNotSamples) {
  const Row row =
      only_row(file_of({entry("a", 10), entry("a", 11), entry("a", 15), aggregate("mean", 12),
                        aggregate("median", 11), aggregate("stddev", 2.6), aggregate("cv", 0.2)}));
  EXPECT_EQ(row.samples, 3U);
  EXPECT_EQ(row.time_ns, 11);
}

TEST(Reader, AggregatesAloneGiveTheMedianAndSpread) {
  const Row row =
      only_row(file_of({aggregate("mean", 12), aggregate("median", 10), aggregate("stddev", 2)}));
  EXPECT_EQ(row.name, "a");
  EXPECT_EQ(row.time_ns, 10);
  EXPECT_EQ(row.samples, 3U);
  EXPECT_DOUBLE_EQ(row.spread, 0.2);
  EXPECT_EQ(only_row(file_of({aggregate("mean", 12)})).time_ns, 12);
  EXPECT_THAT(refusal(file_of({aggregate("cv", 1)})), HasSubstr("no samples, median or mean"));
}

TEST(Reader, RecognizesAggregatesFromBeforeVersion15) {
  const std::vector aggregates{entry("a_mean", 12), entry("a_median", 11), entry("a_stddev", 0),
                               entry("a_max", 15)};
  std::vector entries{entry("a", 10), entry("a", 11), entry("a", 15)};
  entries.insert(entries.end(), aggregates.begin(), aggregates.end());
  EXPECT_EQ(only_row(file_of(entries)).samples, 3U);
  const Row alone = only_row(file_of(aggregates));
  EXPECT_EQ(alone.name, "a");
  EXPECT_EQ(alone.time_ns, 11);
}

TEST(Reader, KeepsBenchmarksThatAreOnlyNamedLikeAggregates) {
  const auto count = [](const std::vector<std::string>& entries) {
    return parse_run(file_of(entries), "").rows.size();
  };
  const std::string typed = R"(, "run_type": "iteration")";
  EXPECT_EQ(count({entry("a", 1), entry("a_mean", 1)}), 2U);
  EXPECT_EQ(count({entry("a_mean", 1, typed), entry("a_stddev", 1, typed)}), 2U);
  EXPECT_EQ(count({entry("a_mean", 1, R"(, "iterations": 90)"),
                   entry("a_stddev", 1, R"(, "iterations": 40)")}),
            2U);
}

TEST(Reader, ARepeatedNameIsAmbiguous) {
  const std::string once = R"(, "repetitions": 1)";
  EXPECT_TRUE(only_row(file_of({entry("a", 5, once), entry("a", 6, once)})).ambiguous);
  EXPECT_TRUE(only_row(file_of({aggregate("mean", 5), aggregate("mean", 6)})).ambiguous);
  EXPECT_TRUE(only_row(file_of({entry("a", 5, R"(, "family_index": 0)"),
                                entry("a", 6, R"(, "family_index": 1)")}))
                  .ambiguous);
  EXPECT_FALSE(only_row(file_of({entry("a", 5), entry("a", 6)})).ambiguous);
}

TEST(Reader, IgnoresComplexityRows) {
  EXPECT_EQ(
      only_row(file_of({entry("a/8", 5), R"({"name": "a_BigO", "big_o": "N", "time_unit": "ns"})",
                        R"({"name": "a_RMS", "run_type": "aggregate", "rms": 0.1})"}))
          .name,
      "a/8");
}

TEST(Reader, AcceptsBareNonFiniteCountersAndLeavesNamesAlone) {
  const Row row = only_row(file_of(
      {entry(R"(NaN \" Infinity)", 5, R"(, "x": NaN, "y": -Infinity, "z": -NaN, "w": inf)")}));
  EXPECT_EQ(row.name, "NaN \" Infinity");
  EXPECT_EQ(row.time_ns, 5);
}

TEST(Reader, ErrorsAndUnusableTimesFail) {
  const std::string errored = entry("a", 0, R"(, "error_occurred": true, "error_message": "bad")");
  EXPECT_EQ(only_row(file_of({entry("a", 5), errored})).message, "bad");
  for (const double time : {std::nan(""), HUGE_VAL, 0.0, -1.0}) {
    EXPECT_EQ(only_row(file_of({entry("a", 5), entry("a", time)})).state, Row::State::failed)
        << time;
  }
}

TEST(Reader, AcceptsWhatShellsAndEditorsDoToAFile) {
  const std::string plain = file_of({entry("caf\xc3\xa9", 5)});
  const std::string latin1 = file_of({entry("caf\xe9", 5)});
  std::string crlf, little, big;
  for (const char c : plain) crlf += c == '\n' ? "\r\n" : std::string(1, c);
  for (const char c : latin1) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& file :
       {crlf, latin1, file_of({entry("caf\xc3\xa9", 5) + ","}), little, "\xff\xfe" + little,
        "\xfe\xff" + big, "\xef\xbb\xbf" + plain,
        "Running {x}\n{\"context\": \"a JSON log\"}\n[warning] \"odd\n" + plain + "done\n"}) {
    const Row row = only_row(file);
    EXPECT_EQ(row.name, "caf\xc3\xa9");
    EXPECT_EQ(row.time_ns, 5);
  }
  EXPECT_EQ(to_utf8({"\xff\xfe\x3d\xd8\x80\xde", 6}), "\xf0\x9f\x9a\x80");
  EXPECT_EQ(to_utf8({"a\0\x3d\xd8z\0\n", 7}), "az");
  EXPECT_EQ(to_utf8("\xb5s \xc2\xb5s \xc2"), "s \xc2\xb5s ");
  EXPECT_EQ(to_utf8("\xff" + std::string(100'000, 'x') + "\xc2\xb5").size(), 100'002U);
  EXPECT_EQ(to_utf8(std::string(100'000, 'x')).size(), 100'000U);
}

TEST(Reader, NamesTheFileAndTheCause) {
  const std::string good = file_of({entry("a", 5)});
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {" \r\n", "empty"},
      {good.substr(0, good.size() / 2), "truncated"},
      {"Benchmark  Time  CPU\n", "no JSON report"},
      {R"({"name": "package"})", "no \"benchmarks\" list"},
      {"[1, 2]", "no \"benchmarks\" list"},
      {file_of({}), "no benchmark results"},
      {file_of({"3"}), "not a list of results"},
      {file_of({R"({"name": "a"})"}), "'a' has no real_time"},
      {file_of({R"({"name": "a", "real_time": "1,5"})"}), "not a number"},
      {file_of({R"({"name" "a"})"}), "not valid JSON"},
      {good + good, "several runs"},
      {std::string(100'000, '['), "nested deeper"},
      {sample_record(R"("event":"summary","name":"a","count":2)"), "samples of 'a' are missing"},
      {sample_record(R"("event":"run_start")", 2), "version 2"}};
  for (const auto& [file, cause] : cases) {
    EXPECT_THAT(refusal(file), AllOf(HasSubstr("run.json: "), HasSubstr(cause)));
  }
}

TEST(Reader, ALaunchThatWasSavedTwiceCountsOnce) {
  for (const char* folder : {FIXTURES, FIXTURES "/released/878d71d"}) {
    const std::vector<compare::Run> runs = read_runs(folder);
    ASSERT_EQ(runs.size(), 1U) << folder;
    EXPECT_TRUE(runs[0].context.contains("date"));
  }
  const process::TemporaryFolder folder;
  for (const char* name : {"a.json", "copy.json"})
    std::ofstream(folder.path() / name) << file_of({entry("a", 5)}, R"("date": "1")");
  std::ofstream(folder.path() / "b.json") << file_of({entry("a", 5)}, R"("date": "2")");
  std::ofstream(folder.path() / "c.json") << file_of({entry("a", 5.001)}, R"("date": "1")");
  EXPECT_EQ(read_runs(folder.path()).size(), 3U);
}

// Each of these took minutes when every object that ended had its list searched.
TEST(Reader, SkipsLongListsOfObjects) {
  const std::string list =
      fmt::format("[{}]", fmt::join(std::vector<std::string>(200'000, "{}"), ","));
  EXPECT_THAT(refusal(list), HasSubstr("no \"benchmarks\" list"));
  EXPECT_EQ(only_row(file_of({entry("a", 5, R"(, "x": )" + list)}, R"("x": )" + list)).time_ns, 5);
}

TEST(Reader, RefusesAModelByItsFirstBytes) {
  const process::TemporaryFolder folder;
  std::ofstream(folder.path() / "run.json") << "GGUF";
  EXPECT_THAT(refusal_of([&] { read_runs(folder.path()); }), HasSubstr("run.json: a model"));
}

TEST(Reader, RefusesAnOversizedFile) {
  const process::TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "big.json";
  std::ofstream(path) << "{";
  resize_file(path, kMaxFileBytes + 1);
  EXPECT_THAT(refusal_of([&] { read_runs(path); }), HasSubstr("limit of 256 MiB"));
}

TEST(Reader, DamagedFilesAreReadOrRefusedButNothingElse) {
  const std::string good = file_of({entry("a", 5), aggregate("mean", 5)}, R"("isa": "avx2")");
  for (std::size_t size = 0; size + 1 < good.size(); ++size) {
    EXPECT_NE(refusal(good.substr(0, size)), "accepted") << size;
  }
  std::mt19937 random(3);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string damaged = good;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    EXPECT_NO_THROW(refusal(damaged)) << damaged;
  }
}

TEST(Reader, ReadsSampleRecordsEvenOfAKilledRun) {
  std::string file = sample_record(R"("event":"run_start","context":{"isa":"avx2"})");
  for (const int time : {4, 5, 9}) {
    file += sample_record(fmt::format(
        R"("event":"sample","name":"a","real_ns":{},"counters":{{"reference_ns":80}})", time));
  }
  file += sample_record(R"("event":"failure","name":"b","message":"wrong")");
  const compare::Run run = parse_run(file, "run.jsonl");
  EXPECT_FALSE(run.finished);
  EXPECT_EQ(run.context.at("isa"), "avx2");
  EXPECT_EQ(run.rows.at(0).time_ns, 5);
  EXPECT_EQ(run.rows.at(0).reference_ns, 80);
  EXPECT_EQ(run.rows.at(1).state, Row::State::failed);
  EXPECT_TRUE(parse_run(file + sample_record(R"("event":"run_end")"), "").finished);
  EXPECT_THAT(refusal(file + R"({"schema":"qk)"), HasSubstr("truncated"));
}

// Real files from qkern-bench 0.1.0. They stay as they are: people keep their saved runs.
TEST(Reader, StillOpensTheFirstVersionsFiles) {
  const std::vector runs{read_runs(FIXTURES "/run-0.1.0.json").at(0),
                         read_runs(FIXTURES "/samples-0.1.0.jsonl").at(0)};
  for (const compare::Run& run : runs) {
    EXPECT_NE(value_of(run.context, "cpu_model"), "");
    ASSERT_EQ(run.rows.size(), 2U);
    const Row& row = run.rows[0];
    EXPECT_EQ(row.name, "qgemv/128");
    EXPECT_EQ(row.samples, 3U);
    EXPECT_EQ(row.error, 0);
    EXPECT_TRUE(row.reference_ns && row.items_per_second);
  }
  EXPECT_NEAR(runs[0].rows[0].time_ns, runs[1].rows[0].time_ns, 1e-3);
}

}  // namespace
}  // namespace qkern::compare
