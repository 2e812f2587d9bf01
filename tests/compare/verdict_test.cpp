// The statistics and the verdicts, on seeded synthetic samples.
#include <cmath>
#include <map>
#include <memory>
#include <random>

#include "compare/alternation.hpp"
#include "compare/made_up_runs.hpp"

namespace qkern::compare {
namespace {

using testing::Contains;
using testing::HasSubstr;

TEST(Statistics, MatchesPublishedTables) {
  const bench::Estimate estimate = bench::trimmed_mean({1, 2, 3, 4, 5}, 0.05);
  EXPECT_DOUBLE_EQ(estimate.value, 3);
  EXPECT_NEAR(estimate.margin, 2.7764 * std::sqrt(0.5), 1e-4);
  const std::vector<double> before{1, 2, 3}, after{5, 6, 7};
  EXPECT_NEAR(bench::difference_of_means(before, after, 0.05).margin, 2.7764 * std::sqrt(2.0 / 3),
              1e-4);
  EXPECT_NEAR(bench::normal_critical_value(0.05), 1.95996, 1e-5);
  EXPECT_TRUE(std::isinf(bench::trimmed_mean({1}, 0.05).margin));
}

TEST(Statistics, IntervalsCoverTheTruthAsOftenAsTheyClaim) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal(0, 1);
  for (const std::size_t size : {6U, 11U, 41U}) {
    int misses = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      std::vector<double> values(size);
      for (double& value : values) value = normal(random);
      const bench::Estimate estimate = bench::trimmed_mean(values, 0.05);
      misses += std::abs(estimate.value) > estimate.margin ? 1 : 0;
    }
    EXPECT_NEAR(misses, 100, 35) << size;
  }
}

TEST(Statistics, TrimmingShrugsOffAWildLaunch) {
  std::vector<double> values(10, 0.0);
  values.push_back(5);
  EXPECT_EQ(bench::trimmed_mean(values, 0.05).value, 0);
}

TEST(Verdicts, OnlyAWholeIntervalDecides) {
  EXPECT_EQ(judge({1.05, 1.03, 1.07}, 0.02), Verdict::slower);
  EXPECT_EQ(judge({1.05, 1.01, 1.09}, 0.02), Verdict::inconclusive);
  EXPECT_EQ(judge({1.01, 1.005, 1.015}, 0.02), Verdict::same);
  EXPECT_EQ(judge({1.0, 0.9, 1.1}, 0.02), Verdict::inconclusive);
  EXPECT_EQ(judge({0.9, 0.85, 0.95}, 0.02), Verdict::faster);
}

// A machine whose speed wanders by tens of percent and which now and then stalls a reading.
class Machine {
 public:
  explicit Machine(unsigned seed) : random_(seed) {}
  double noise(double deviation) { return std::exp(deviation * normal_(random_)); }
  double slowness() {
    drift_ = std::clamp(drift_ * noise(0.005), 0.5, 2.0);
    return drift_ * noise(0.005) * (random_() % 50 == 0 ? 3 : 1);
  }

 private:
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
  double drift_ = 1;
};

class SimulatedProgram final : public Subject {
 public:
  explicit SimulatedProgram(Machine& machine) : machine_(machine) {
    for (int i = 0; i < 20; ++i) names_.push_back(std::to_string(i));
  }
  const std::vector<std::string>& names() const override { return names_; }
  const Context& context() const override { return context_; }
  bool is_resident() const override { return true; }
  void end_launch() override { layouts_.clear(); }

  Reading measure(const std::string& name, int cpu) override {
    ++readings[name];
    pinned[name] += cpu != kAnyCpu ? 1 : 0;
    if (!layouts_.contains(name)) layouts_[name] = machine_.noise(name == noisy ? 0.03 : 0.004);
    Reading reading{{}, name == threaded};
    reading.row.time_ns = 100 * layouts_[name] * machine_.slowness() * (name == slowed ? 1.05 : 1);
    return reading;
  }

  std::string slowed, noisy, threaded;
  std::map<std::string, int> readings, pinned;

 private:
  Machine& machine_;
  std::vector<std::string> names_;
  Context context_;
  std::map<std::string, double> layouts_;
};

const AlternationOptions kUnhurried{.budget = process::Seconds(600)};

TEST(Alternation, SharedDriftRaisesNoAlarmAndHidesNoSlowdown) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Machine machine(seed);
    SimulatedProgram before(machine), after(machine);
    after.slowed = "7";
    const Comparison result = compare_alternating(before, after, kUnhurried);
    EXPECT_EQ(result.rows[0].name, "7");
    EXPECT_EQ(result.rows[0].verdict, Verdict::slower);
    EXPECT_NEAR(ratio_of(result.rows[0]).value, 1.05, 0.02);
    EXPECT_EQ(summarize(result).count(Verdict::same), 19U);
  }
}

TEST(Alternation, SpendsItsTimeOnUndecidedRowsAndPinsOnlySerialOnes) {
  Machine machine(1);
  SimulatedProgram before(machine), after(machine);
  after.noisy = "3";
  after.threaded = "4";
  EXPECT_TRUE(summarize(compare_alternating(before, after, kUnhurried)).passed());
  EXPECT_GT(after.readings["3"], 2 * after.readings["5"]);
  EXPECT_GT(after.pinned["5"], 0);
  EXPECT_EQ(after.pinned["4"] + before.pinned["4"], 0);
}

TEST(Alternation, OneLaunchDecidesNothing) {
  Machine machine(1);
  SimulatedProgram before(machine), after(machine);
  const Comparison result = compare_alternating(before, after, {.budget = process::Seconds(0)});
  EXPECT_EQ(summarize(result).count(Verdict::inconclusive), 20U);
  EXPECT_THAT(result.notes, Contains(HasSubstr("--budget")));
}

Verdict saved_verdict(const std::string& old_entry, const std::string& new_entry) {
  return compare_files(file_of({old_entry}), file_of({new_entry})).rows.at(0).verdict;
}

std::string with_reference(double time, int reference, double cpu_share = 1) {
  return fmt::format(R"({{"name": "a", "real_time": {}, "cpu_time": {}, "time_unit": "ns", )"
                     R"("reference_ns": {}}})",
                     time, time * cpu_share, reference);
}

TEST(SavedRuns, TightRepetitionsDoNotStandInForLaunches) {
  const Comparison result = compare_files(file_of(std::vector(30, entry("a", 100))),
                                          file_of(std::vector(30, entry("a", 120))));
  EXPECT_EQ(result.rows[0].verdict, Verdict::inconclusive);
  EXPECT_THAT(result.notes, Contains(HasSubstr("--commits")));
}

TEST(SavedRuns, AChangeBeyondPlausibleDriftIsCalled) {
  EXPECT_EQ(saved_verdict(entry("a", 100), entry("a", 150)), Verdict::slower);
  EXPECT_EQ(saved_verdict(entry("a", 150), entry("a", 100)), Verdict::faster);
}

TEST(SavedRuns, TheReferenceWorkloadShowsDrift) {
  EXPECT_EQ(saved_verdict(with_reference(100, 50), with_reference(200, 100)),
            Verdict::inconclusive);
  EXPECT_EQ(saved_verdict(with_reference(100, 50), with_reference(243, 85)), Verdict::inconclusive);
  EXPECT_EQ(saved_verdict(with_reference(100, 50), with_reference(400, 100)), Verdict::slower);
  EXPECT_EQ(saved_verdict(with_reference(100, 100), with_reference(100, 50)),
            Verdict::inconclusive);
  EXPECT_EQ(saved_verdict(with_reference(100, 50), with_reference(133, 50)), Verdict::slower);
  EXPECT_EQ(saved_verdict(entry("a", 100), entry("a", 133)), Verdict::inconclusive);
}

TEST(SavedRuns, APassingDisturbanceNeitherRaisesNorHidesAnAlarm) {
  const auto sliced = [](double time, double mean_over_best) {
    return entry("a", time, fmt::format(R"(, "mean_over_best": {})", mean_over_best));
  };
  EXPECT_EQ(saved_verdict(sliced(100, 1.01), sliced(150, 1.01)), Verdict::slower);
  EXPECT_EQ(saved_verdict(sliced(100, 1.01), sliced(150, 1.5)), Verdict::inconclusive);
  EXPECT_EQ(saved_verdict(sliced(120, 1.2), sliced(150, 1.01)), Verdict::slower);
  EXPECT_EQ(saved_verdict(sliced(100, 2), sliced(112, 1)), Verdict::inconclusive);
}

TEST(SavedRuns, TimeLostToOtherProcessesIsNoRegression) {
  EXPECT_EQ(saved_verdict(with_reference(100, 50), with_reference(200, 50, 0.5)),
            Verdict::inconclusive);
  EXPECT_EQ(saved_verdict(with_reference(100, 50), with_reference(400, 50, 0.5)), Verdict::slower);
}

TEST(SavedRuns, SeveralRunsASideSeeSmallerChanges) {
  Machine machine(5);
  const auto runs = [&](int count, double time) {
    SavedRuns saved;
    for (int i = 0; i < count; ++i) {
      saved.runs.push_back(parse_run(file_of({entry("a", time * machine.noise(0.02))}), ""));
    }
    return saved;
  };
  EXPECT_EQ(compare_saved(runs(6, 100), runs(6, 118)).rows[0].verdict, Verdict::slower);
  EXPECT_EQ(compare_saved(runs(6, 100), runs(6, 100)).rows[0].verdict, Verdict::same);
  EXPECT_EQ(compare_saved(runs(2, 100), runs(2, 200)).rows[0].verdict, Verdict::slower);
}

TEST(SavedRuns, ListsEveryRowWorstFirstAndAveragesOnlyTheMatched) {
  const std::string errored = R"(, "error_occurred": true)";
  const Comparison result =
      compare_files(file_of({entry("quick", 100), entry("gone", 1), entry("slow", 100),
                             entry("broken", 9), entry("skip", 9)}),
                    file_of({entry("quick", 50), entry("fresh", 1e6), entry("slow", 800),
                             entry("broken", 0, errored),
                             entry("skip", 0, R"(, "skipped": true, "skip_message": "no GPU")")}));
  std::string order;
  for (const ComparedRow& row : result.rows)
    order += fmt::format("{}:{} ", row.name, name_of(row.verdict));
  EXPECT_EQ(order, "broken:failed slow:slower gone:removed skip:removed fresh:added quick:faster ");
  EXPECT_EQ(row_named(result, "skip").note, "new skipped: no GPU");
  EXPECT_NEAR(summarize(result).geometric_mean.value_or(0), 2, 1e-12);
  EXPECT_EQ(saved_verdict(entry("a", 0, errored), entry("a", 5)), Verdict::failed);
}

TEST(SavedRuns, MatchesNamesAcrossRunSettings) {
  const Comparison result = compare_files(
      file_of({entry("a/8", 1), entry("b", 1), entry("b/real_time", 1), entry("c/threads:2", 1)}),
      file_of({entry("a/8/min_time:0.5/repeats:5", 2), entry("b/real_time", 3),
               entry("c/threads:4", 1)}));
  EXPECT_EQ(ratio_of(row_named(result, "a/8")).value, 2);
  EXPECT_EQ(ratio_of(row_named(result, "b/real_time")).value, 3);
  EXPECT_EQ(row_named(result, "b").verdict, Verdict::removed);
  EXPECT_EQ(row_named(result, "c/threads:4").verdict, Verdict::added);

  const std::string one = file_of({entry("a", 1)});
  const std::string two = file_of({entry("a/repeats:2", 1), entry("a/repeats:3", 1)});
  EXPECT_THAT(refusal_of([&] { compare_files(one, two); }), HasSubstr("new.json: ambiguous"));
  EXPECT_THAT(refusal_of([&] { compare_files(two, one); }), HasSubstr("old.json: ambiguous"));
  EXPECT_THAT(refusal_of([&] { compare_files(one, file_of({entry("z", 1)})); }),
              HasSubstr("old.json and new.json have no benchmark in common"));
}

TEST(SavedRuns, FlagsAGrownErrorAndADifferentSetup) {
  const auto file = [](const std::string& error, const std::string& isa) {
    return file_of({entry("a", 1, ", \"error\": " + error)}, R"("isa": ")" + isa + '"');
  };
  const Comparison grown = compare_files(file("0", "avx2"), file("1e-7", "portable"));
  EXPECT_TRUE(grown.rows[0].error_grew);
  EXPECT_EQ(grown.notes[0], "Different instruction set: old avx2, new portable.");
  EXPECT_TRUE(compare_files(file("0.1", ""), file("NaN", "")).rows[0].error_grew);
  EXPECT_FALSE(compare_files(file("0.1", ""), file("0.101", "")).rows[0].error_grew);
}

TEST(SavedRuns, ComparesAHundredThousandRows) {
  std::vector<std::string> entries(100'000);
  for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = entry(std::to_string(i), 5);
  const SavedRuns saved{"", {parse_run(file_of(entries), "")}};
  EXPECT_EQ(summarize(compare_saved(saved, saved)).matched, entries.size());
}

}  // namespace
}  // namespace qkern::compare
