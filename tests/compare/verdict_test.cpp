// The statistics and the verdicts, on seeded synthetic samples.
#include <cmath>
#include <map>
#include <memory>
#include <random>
#include <utility>

#include "compare/alternation.hpp"
#include "compare/made_up_runs.hpp"
#include "support/alternation.hpp"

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
  bool is_resident() const override { return resident; }
  void end_launch() override { layouts_.clear(); }

  Reading measure(const std::string& name, int cpu, Length length) override {
    if (length == Length::plain) {
      ++plain_runs[name];
      Reading reading;
      reading.row.time_ns = 100 * machine_.slowness() * (name == slowed ? slowdown : 1) *
                            (name == deceptive ? plain_factor : 1) *
                            (std::exchange(shares_a_core_, false) ? 1 : neighbour);
      reading.is_cpu_time = true;
      return reading;
    }
    ++readings[name];
    order.push_back(name);
    pinned[name] += cpu != kAnyCpu ? 1 : 0;
    if (!layouts_.contains(name)) layouts_[name] = machine_.noise(name == noisy ? 0.03 : 0.004);
    Reading reading{.row = {}, .threaded = name == threaded, .is_cpu_time = true, .timing = timing};
    reading.row.time_ns =
        100 * layouts_[name] * machine_.slowness() * (name == slowed ? slowdown : 1);
    return reading;
  }

  void begin_plain(const std::string& /*name*/, int cpu) override {
    shares_a_core_ = cpu != kAnyCpu;
  }

  std::vector<Reading> measure_together(const std::vector<std::string>& names) override {
    ++shared_launches;
    return Subject::measure_together(names);
  }

  std::string slowed, noisy, threaded, deceptive;
  double plain_factor = 1;
  double neighbour = 1;  // slows the plain runs that have a core of their own
  std::vector<std::string> order;
  double slowdown = 1.05;
  bool resident = true;
  process::Seconds timing{};
  int shared_launches = 0;
  std::map<std::string, int> readings, pinned, plain_runs;

 private:
  Machine& machine_;
  std::vector<std::string> names_;
  Context context_;
  bool shares_a_core_ = false;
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

TEST(Alternation, ARowIsJudgedAsAPlainRunWouldJudgeIt) {
  struct Case {
    double briefly, old_plain_factor, new_plain_factor;
    Verdict verdict;
  };
  for (const Case& each : {Case{1, 1, 1.5, Verdict::slower},
                           {3, 1, 1.0 / 3, Verdict::same},
                           {1, 0.001, 0.001, Verdict::same}}) {
    for (const bool resident : {true, false}) {
      Machine machine(3);
      SimulatedProgram before(machine), after(machine);
      before.resident = after.resident = resident;
      before.deceptive = after.deceptive = after.slowed = "7";
      after.slowdown = each.briefly;
      before.plain_factor = each.old_plain_factor;
      after.plain_factor = each.new_plain_factor;
      const ComparedRow row = row_named(compare_alternating(before, after, kUnhurried), "7");
      EXPECT_EQ(row.verdict, each.verdict);
      EXPECT_NEAR(std::log(row.old_row.value_or(Row{}).time_ns),
                  std::log(100 * each.old_plain_factor), std::log(2.1));
      EXPECT_GE(after.plain_runs["7"], 6);
      EXPECT_LE(after.plain_runs["8"], 3);
    }
  }
}

TEST(Alternation, ANeighbourOnOneCoreIsNoRegression) {
  Machine machine(1);
  SimulatedProgram before(machine), after(machine);
  after.neighbour = 1.5;
  EXPECT_EQ(summarize(compare_alternating(before, after, kUnhurried)).count(Verdict::same), 20U);
  int plain_runs = 0;
  for (const auto& [name, count] : after.plain_runs) plain_runs += count;
  EXPECT_LT(plain_runs, 30);
}

TEST(Alternation, ARowThatLeansSlowerIsSettledBeforeTheOthers) {
  Machine machine(1);
  SimulatedProgram before(machine), after(machine);
  after.noisy = after.slowed = "7";
  before.noisy = "3";
  const Comparison result = compare_alternating(before, after, kUnhurried);
  EXPECT_EQ(row_named(result, "7").verdict, Verdict::slower);
  EXPECT_GT(after.readings["7"], after.readings["5"]);
  // No other row is read between its last launches.
  const auto last = std::find(after.order.rbegin(), after.order.rend(), "7");
  EXPECT_EQ(std::count(last, last + 100, "7"), 100);
}

TEST(Alternation, OneLaunchDecidesNothing) {
  Machine machine(1);
  SimulatedProgram before(machine), after(machine);
  const Comparison result = compare_alternating(before, after, {.budget = process::Seconds(0)});
  EXPECT_EQ(summarize(result).count(Verdict::inconclusive), 20U);
  EXPECT_EQ(summarize(result).blind, 20U);
  EXPECT_THAT(result.notes, Contains(HasSubstr("--budget")));
}

TEST(Alternation, LongReadingsTakeOneASideAndAGlaringChangeOutlastsTheBudget) {
  for (const bool resident : {true, false}) {
    Machine machine(2);
    SimulatedProgram before(machine), after(machine);
    before.resident = after.resident = resident;
    before.timing = after.timing = process::Seconds(1.5);
    after.slowed = "7";
    after.slowdown = 2;
    const Comparison result = compare_alternating(before, after, {.budget = process::Seconds(0)});
    EXPECT_EQ(row_named(result, "7").verdict, Verdict::slower);
    EXPECT_EQ(before.readings["7"], 6);
    EXPECT_EQ(after.readings["7"], 6);
    EXPECT_EQ(after.readings["8"], 1);
    EXPECT_EQ(after.shared_launches, 0);
  }
}

TEST(Alternation, ShortRowsOfAnOrdinarySuiteShareLaunches) {
  Machine machine(1);
  SimulatedProgram before(machine), after(machine);
  before.resident = after.resident = false;
  after.slowed = "7";
  after.slowdown = 2;
  const Comparison result = compare_alternating(before, after, kUnhurried);
  EXPECT_NEAR(ratio_of(row_named(result, "7")).value, 2, 0.1);
  EXPECT_EQ(summarize(result).count(Verdict::same), 19U);
  EXPECT_GT(after.shared_launches, 0);
}

TEST(Alternation, ASteadyDriftCancelsBetweenTwoCallables) {
  double slowness = 1;
  const auto reader = [&](double ns) {
    return [&slowness, ns] { return std::optional(ns * (slowness *= 1.01)); };
  };
  bench::Alternation rounds;
  while (rounds.rounds() < 6) ASSERT_TRUE(rounds.add_round(reader(100), reader(150)));
  EXPECT_NEAR(rounds.ratio().value, 1.5, 1e-9);
  EXPECT_FALSE(rounds.add_round(reader(100), [] { return std::optional<double>(); }));
}

}  // namespace
}  // namespace qkern::compare
