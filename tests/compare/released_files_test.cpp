// Real files from the released programs. They stay as they are: people keep their saved runs, and
// their scripts read the reports.
#include "compare/command_line.hpp"
#include "runs/input_text.hpp"

namespace qkern::compare {
namespace {

using nlohmann::json;

constexpr const char* kReleased = FIXTURES "/released/";

json released_json(const std::string& name) {
  return json::parse(read_file(kReleased + name));
}

std::map<std::string, double> figures_of(const Row& row) {
  std::map<std::string, double> figures = row.counters;
  figures["real_time"] = row.time_ns;
  for (const auto& [name, value] : {std::pair{"cpu_time", row.cpu_ns},
                                    {"error", row.error},
                                    {"reference_ns", row.reference_ns},
                                    {"items_per_second", row.items_per_second},
                                    {"bytes_per_second", row.bytes_per_second}}) {
    if (value) figures[name] = *value;
  }
  return figures;
}

// Both files are of one run, whose medians Google Benchmark worked out by itself.
void expect_to_open_whole(const std::string& folder) {
  const json saved = released_json(folder + "run.json");
  for (const std::string& file : {folder + "run.json", folder + "samples.jsonl"}) {
    SCOPED_TRACE(file);
    const compare::Run run = read_runs(kReleased + file).at(0);
    EXPECT_TRUE(run.finished);
    for (const char* key :
         {"cpu_model", "isa", "threads", "compiler", "compiler_flags", "commit"}) {
      EXPECT_EQ(value_of(run.context, key), saved.at("context").at(key).get<std::string>());
    }
    std::size_t position = 0;
    for (const json& median : saved.at("benchmarks")) {
      if (median.value("aggregate_name", "") != "median") continue;
      const Row& row = run.rows.at(position++);
      EXPECT_EQ(row.name, median.at("run_name").get<std::string>());
      EXPECT_EQ(row.samples, median.at("repetitions"));
      std::map<std::string, double> figures = figures_of(row);
      for (const auto& item : median.items()) {
        if (!item.value().is_number_float()) continue;
        const double value = item.value();
        EXPECT_NEAR(figures.at(item.key()), value, 1e-6 * value) << item.key();
      }
    }
    EXPECT_EQ(position, 2U);
    EXPECT_EQ(run.rows.size(), 2U);
  }
}

TEST(ReleasedFiles, ARunAndItsSamplesOpenWhole) {
  expect_to_open_whole("");
  expect_to_open_whole("878d71d/");
}

using ReleasedReports = CommandLine;

TEST_F(ReleasedReports, KeepEveryFieldAndValue) {
  create_directory(path("runs"));
  for (const std::string file : {"run.json", "samples.jsonl"})
    fs::copy(kReleased + file, path("runs"));
  const std::map<std::string, std::vector<std::string>> reports{
      {"report-comparison.json", {"--format=json", "runs/run.json", "runs/samples.jsonl"}},
      {"report-run.json", {"--format=json", "runs/run.json"}},
      {"report-history.json", {"--format=json", "runs"}}};
  for (const auto& [file, arguments] : reports) {
    const json today = json::parse(compare(arguments).out).flatten();
    const json released = released_json(file).flatten();
    for (const auto& item : released.items()) {
      if (item.key().starts_with("/notes")) continue;  // prose, for people
      const json value = today.value(item.key(), json("missing"));
      if (item.value().is_number_float() && value.is_number()) {
        const double expected = item.value();
        EXPECT_NEAR(value.get<double>(), expected, 1e-9 * expected) << file << item.key();
      } else {
        EXPECT_EQ(value, item.value()) << file << item.key();
      }
    }
  }
}

}  // namespace
}  // namespace qkern::compare
