// The verdicts on saved runs.
#include <cmath>
#include <random>

#include "compare/made_up_runs.hpp"

namespace qkern::compare {
namespace {

using testing::Contains;
using testing::HasSubstr;

// `count` runs whose rows lie around `time`, with a deviation of `spread` in their logarithms.
SavedRuns scattered_runs(std::mt19937& random, int count, int rows, double time, double spread) {
  std::lognormal_distribution<double> noise(0, spread);
  SavedRuns saved;
  saved.runs.resize(static_cast<std::size_t>(count));
  for (Run& run : saved.runs) {
    for (int i = 0; i < rows; ++i) {
      Row& row = run.rows.emplace_back();
      row.name = std::to_string(i);
      row.time_ns = time * noise(random);
    }
  }
  return saved;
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
  std::mt19937 random(5);
  const auto runs = [&](int count, double time) {
    return scattered_runs(random, count, 1, time, 0.02);
  };
  EXPECT_EQ(compare_saved(runs(6, 100), runs(6, 118)).rows[0].verdict, Verdict::slower);
  EXPECT_EQ(compare_saved(runs(6, 100), runs(6, 100)).rows[0].verdict, Verdict::same);
  EXPECT_EQ(compare_saved(runs(2, 100), runs(2, 200)).rows[0].verdict, Verdict::slower);
}

TEST(SavedRuns, IntervalsHoldWhenTheRunsDriftMoreThanIsAssumed) {
  std::mt19937 random(1);
  for (const auto& [count, rows] : {std::pair{2, 1}, {2, 10}, {3, 10}, {5, 10}}) {
    int misses = 0;
    for (int trial = 0; trial < 400; ++trial) {
      const SavedRuns before = scattered_runs(random, count, rows, 100, 0.15);
      const Comparison result =
          compare_saved(before, scattered_runs(random, count, rows, 100, 0.15));
      misses += std::ranges::any_of(result.rows,
                                    [](const ComparedRow& row) {
                                      return ratio_of(row).low > 1 || ratio_of(row).high < 1;
                                    })
                    ? 1
                    : 0;
    }
    EXPECT_LE(misses, 32) << count << " runs of " << rows;  // 20 on average, at 95%
  }
}

TEST(SavedRuns, TwoSteadyRunsASideShowADoublingInEveryRow) {
  std::mt19937 random(1);
  const SavedRuns before = scattered_runs(random, 2, 50, 100, 0.03);
  const Comparison result = compare_saved(before, scattered_runs(random, 2, 50, 200, 0.03));
  EXPECT_EQ(summarize(result).count(Verdict::slower), 50U);
}

TEST(SavedRuns, SaysFirstWhenADoublingCouldHavePassed) {
  Comparison result =
      compare_files(file_of({with_reference(100, 100)}), file_of({with_reference(100, 50)}));
  EXPECT_THAT(result.notes.at(0), HasSubstr("could not have seen a 2x change in 1 row (a)"));
  EXPECT_TRUE(summarize(result).passed());
  result.strict = true;
  EXPECT_FALSE(summarize(result).passed());
  EXPECT_EQ(summarize(compare_files(file_of({entry("a", 1)}), file_of({entry("a", 1)}))).blind, 0U);
}

TEST(SavedRuns, ARowThatFailsOnlyOnTheOldSideBlocksNothing) {
  const std::string broken =
      file_of({entry("a", 0, R"(, "error_occurred": true, "error_message": "bad")")});
  const std::string mended = file_of({entry("a", 5)});
  Comparison result = compare_files(broken, mended);
  result.strict = true;
  EXPECT_TRUE(summarize(result).passed());
  EXPECT_EQ(result.rows[0].note, "old: bad");
  EXPECT_THAT(result.notes, Contains(HasSubstr("Only the old side failed in 1 row (a)")));
  EXPECT_FALSE(summarize(compare_files(mended, broken)).passed());
  EXPECT_FALSE(summarize(compare_files(broken, broken)).passed());
}

TEST(SavedRuns, AmbiguousNamesAreFlaggedAndTheRestCompared) {
  const Comparison result =
      compare_files(file_of({entry("a", 1), entry("b", 1), entry("c", 1)}),
                    file_of({entry("a", 2), entry("b", 1, R"(, "family_index": 1)"),
                             entry("b", 1, R"(, "family_index": 2)"), entry("c/repeats:2", 1),
                             entry("c/repeats:3", 1)}));
  EXPECT_EQ(row_named(result, "a").verdict, Verdict::slower);
  for (const char* name : {"b", "c", "c/repeats:2", "c/repeats:3"}) {
    EXPECT_EQ(row_named(result, name).verdict, Verdict::inconclusive) << name;
    EXPECT_TRUE(row_named(result, name).blind) << name;
  }
}

TEST(SavedRuns, FlagsAModelThatGotLessAccurate) {
  const auto note = [](const char* counter, const char* before, const char* after) {
    const auto file = [&](const char* value) {
      return file_of({entry("a", 1, fmt::format(R"(, "{}": {})", counter, value))});
    };
    const ComparedRow row = compare_files(file(before), file(after)).rows.at(0);
    return row.error_grew ? row.note : "fine";
  };
  EXPECT_EQ(note("perplexity", "14.6", "14.9"), "perplexity grew from 14.6 to 14.9");
  EXPECT_EQ(note("perplexity", "14.6", "14.65"), "fine");
  EXPECT_EQ(note("perplexity", "14.6", "12"), "fine");
  EXPECT_EQ(note("perplexity", "14.6", "NaN"), "perplexity is missing or not finite");
  EXPECT_EQ(note("kl_divergence", "0.002", "0.003"), "kl_divergence grew from 0.002 to 0.003");
  EXPECT_EQ(note("kl_divergence", "0.002", "0.0021"), "fine");
  EXPECT_EQ(note("kl_divergence", "0", "1e-9"), "fine");
  EXPECT_EQ(note("top1_agreement", "0.98", "0.95"), "top1_agreement fell from 0.98 to 0.95");
  EXPECT_EQ(note("top1_agreement", "0.98", "0.975"), "fine");
  EXPECT_EQ(note("top1_agreement", "0.9", "1"), "fine");
}

TEST(SavedRuns, WorseAccuracyFailsUnlessTheTextsDiffer) {
  const auto file = [](int perplexity, const std::string& hash, const char* text = "a.txt") {
    return file_of({entry("a", 1,
                          fmt::format(R"(, "perplexity": {}{})", perplexity,
                                      hash.empty() ? "" : R"(, "text_hash": )" + hash))},
                   fmt::format(R"("model_text": "{}")", text));
  };
  const auto passes = [](const std::string& before, const std::string& after) {
    return summarize(compare_files(before, after)).passed();
  };
  EXPECT_FALSE(passes(file(5, "1"), file(500, "1", "renamed.txt")));
  EXPECT_FALSE(passes(file(5, ""), file(500, "1")));
  EXPECT_TRUE(passes(file(5, ""), file(500, "1", "b.txt")));
  EXPECT_TRUE(passes(file(5, "1"), file(500, "2")));
  EXPECT_THAT(compare_files(file(5, "1"), file(500, "2")).rows[0].note,
              HasSubstr("the texts differ"));
}

TEST(SavedRuns, AMissingRowFailsOnlyIfStrictButAnUnfinishedRunAlways) {
  const SavedRuns both{"", {parse_run(file_of({entry("a", 1), entry("b", 1)}), "")}};
  SavedRuns one{"", {parse_run(file_of({entry("a", 1)}), "")}};
  Comparison result = compare_saved(both, one);
  EXPECT_TRUE(summarize(result).passed());
  result.strict = true;
  EXPECT_THAT(summarize(result).failures, testing::ElementsAre("1 row only on the old side"));
  one.runs[0].finished = false;
  EXPECT_THAT(summarize(compare_saved(both, one)).failures,
              testing::ElementsAre("the new run did not finish"));
  EXPECT_TRUE(summarize(compare_saved(one, both)).passed());
}

TEST(SavedRuns, RatiosToOneBaselineOverruleTheTimes) {
  const auto file = [](double ratio, const char* commit) {
    return file_of({entry("versus/q4_0/mine_1t_hot/1x8x32", 100,
                          fmt::format(R"(, "ratio": {}, "ratio_high": {})", ratio, 1.03 * ratio))},
                   fmt::format(R"("commit": "{}")", commit));
  };
  const ComparedRow row = compare_files(file(2.5, "a"), file(4, "a")).rows.at(0);
  EXPECT_EQ(row.verdict, Verdict::slower);
  EXPECT_DOUBLE_EQ(ratio_of(row).value, 1.6);
  EXPECT_EQ(compare_files(file(2.5, "a"), file(2.5, "a")).rows.at(0).verdict, Verdict::same);
  // Here it may be qkern that got faster.
  EXPECT_EQ(ratio_of(compare_files(file(2.5, "a"), file(4, "b")).rows.at(0)).value, 1);
}

TEST(SavedRuns, ThreadsCountAlikeAcrossGoogleBenchmark19) {
  const auto file = [](double time, const char* version) {
    return file_of({entry("a/threads:4", time, R"(, "threads": 4)")},
                   fmt::format(R"("library_version": "{}")", version));
  };
  const auto ratio = [](const std::string& before, const std::string& after) {
    return ratio_of(compare_files(before, after).rows.at(0)).value;
  };
  EXPECT_EQ(ratio(file(25, ""), file(100, "v1.9.0")), 1);
  EXPECT_EQ(ratio(file(100, "v1.10.2"), file(25, "v1.8.5")), 1);
  EXPECT_EQ(ratio(file(25, "v1.9.0"), file(100, "1.9.4")), 4);
  EXPECT_EQ(compare_files(file(25, ""), file(25, "v1.8.5")).rows[0].old_row.value_or(Row{}).time_ns,
            25);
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
  EXPECT_EQ(order, "broken:failed slow:slower skip:removed gone:removed fresh:added quick:faster ");
  EXPECT_EQ(row_named(result, "skip").note, "new skipped: no GPU");
  EXPECT_NEAR(summarize(result).geometric_mean.value_or(0), 2, 1e-12);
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

TEST(SavedRuns, SaysWhenTheModelsDiffer) {
  const auto file = [](const std::string& model) {
    return file_of({entry("a", 1)}, R"("model": ")" + model + '"');
  };
  EXPECT_EQ(compare_files(file("a.gguf"), file("b.gguf")).notes.at(0),
            "Different model: old a.gguf, new b.gguf.");
}

TEST(SavedRuns, ARowThatOnlyTheNewSideSkipsIsBlind) {
  const Comparison result =
      compare_files(file_of({entry("a", 1), entry("skipped", 1), entry("gone", 1)}),
                    file_of({entry("a", 1), entry("skipped", 0, R"(, "skipped": true)")}));
  EXPECT_TRUE(row_named(result, "skipped").blind);
  EXPECT_FALSE(row_named(result, "gone").blind);
}

TEST(SavedRuns, ComparesAHundredThousandRows) {
  std::vector<std::string> entries(100'000);
  for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = entry(std::to_string(i), 5);
  const SavedRuns saved{"", {parse_run(file_of(entries), "")}};
  EXPECT_EQ(summarize(compare_saved(saved, saved)).matched, entries.size());
}

}  // namespace
}  // namespace qkern::compare
