#include "compare/reports.hpp"

#include "compare/made_up_runs.hpp"

namespace qkern::compare {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(Reports, FormatsTimesAndChanges) {
  EXPECT_EQ(format_time(1.8), "1.80 ns");
  EXPECT_EQ(format_time(999.7), "1.00 us");
  EXPECT_EQ(format_time(15.26e6), "15.3 ms");
  EXPECT_EQ(format_time(5e12), "5000 s");
  EXPECT_EQ(format_change(2.2 / 1.8), "+22.2%");
}

TEST(Reports, NamesStayTextInEveryKindOfReport) {
  const std::string file =
      file_of({entry(R"(gemm<int8>|x *y* & \u001b[31m\n)", 5)}, R"("commit": "<int8>")");
  const compare::Run run = parse_run(file, "<int8>.json");
  for (const Report& report : {make_report(compare_files(file, file)), make_report(run),
                               make_report(make_history({"<int8>", {run}}))}) {
    EXPECT_THAT(render_text(report, false),
                AllOf(HasSubstr(R"(gemm<int8>|x *y* & \x1b[31m\x0a)"), Not(HasSubstr("\x1b"))));
    EXPECT_THAT(render_markdown(report), AllOf(HasSubstr(R"(| gemm&lt;int8&gt;\|x \*y\* &amp; )"),
                                               Not(HasSubstr("<int8>"))));
    EXPECT_THAT(render_html(report), AllOf(HasSubstr("gemm&lt;int8&gt;|x *y* &amp; "),
                                           Not(HasSubstr("<int8>")), Not(HasSubstr("http"))));
  }
}

TEST(Reports, ColoursOnlyOnRequest) {
  const Report report =
      make_report(compare_files(file_of({entry("a", 1)}), file_of({entry("a", 2)})));
  EXPECT_THAT(render_text(report, true), HasSubstr("\x1b[31ma "));
  EXPECT_THAT(render_text(report, false), AllOf(HasSubstr("+100.0%"), Not(HasSubstr("\x1b"))));
}

TEST(Reports, MarkdownFoldsTheUnchangedRowsOfALongTable) {
  Comparison comparison{{"old"}, {"new"}};
  comparison.rows.assign(30, {"quiet", {}, {}, Verdict::same, Ratio{}});
  comparison.rows.push_back({"loud", {}, {}, Verdict::faster, Ratio{}});
  const std::string text = render_markdown(make_report(comparison));
  EXPECT_LT(text.find("| loud"), text.find("<summary>30 same"));
  EXPECT_GT(text.find("| quiet"), text.find("<summary>30 same"));
}

TEST(Reports, MarkdownFitsACommentWithTheWorstRowsFirst) {
  std::vector<std::string> before(5000), after(5000);
  for (std::size_t i = 0; i < before.size(); ++i) {
    const std::string name = i == 0 ? std::string(100'000, '_') : fmt::format("row{}", i);
    before[i] = entry(name, 100);
    after[i] = entry(name, i == 4321 ? 300 : 100);
  }
  const std::string text =
      render_markdown(make_report(compare_files(file_of(before), file_of(after))));
  EXPECT_LE(text.size(), 65'536U);
  EXPECT_THAT(text, AllOf(HasSubstr("--- |\n| row4321 |"), HasSubstr("more rows are left out")));
}

TEST(Reports, AHistoryWithoutDatesClaimsNoOrderAndNoChange) {
  const Report report =
      make_report(make_history({"runs",
                                {parse_run(file_of({entry("x", 25)}), "a.json"),
                                 parse_run(file_of({entry("x", 1)}), "b.json")}}));
  EXPECT_THAT(report.summary.at(0), HasSubstr("in no known order"));
  EXPECT_EQ(report.lines.at(0).cells.back(), "-");
}

TEST(Reports, ARunShowsThroughput) {
  const Report report =
      make_report(parse_run(file_of({entry("g/a", 5, R"(, "items_per_second": 2e9)"),
                                     entry("g/b", 5, R"(, "items_per_second": 5e8)")}),
                            ""));
  EXPECT_EQ(report.lines[0].cells.back(), "2.00 Gop/s");
  EXPECT_EQ(std::get<Bar>(report.lines[1].plot).fraction, 0.25);
}

TEST(Reports, HistoryOrdersCommitsByDateAndKeepsGaps) {
  const auto run = [](const std::string& commit, const std::string& date, const std::string& row) {
    return parse_run(
        file_of({row}, fmt::format(R"("commit": "{}", "date": "2025-01-01T{}")", commit, date)),
        "");
  };
  const Report report = make_report(make_history(
      {"runs",
       {run("c", "11:00:00+00:00", entry("x", 30)), run("a", "12:00:00.5+0500", entry("x", 10)),
        run("b", "10:00:00+00:00", entry("y", 1)), run("c", "11:30:00+00:00", entry("x", 50))}}));
  EXPECT_THAT(report.commits, ElementsAre("a", "b", "c"));
  EXPECT_EQ(std::get<Trend>(report.lines[0].plot), (Trend{10, std::nullopt, 40}));
}

TEST(Reports, SaysWhenOneTimeMixesTiers) {
  const auto on = [](const std::string& isa) {
    return parse_run(file_of({entry("x", 1)}, R"("commit": "a", "isa": ")" + isa + '"'), "");
  };
  const SavedRuns mixed{"runs", {on("avx2"), on("portable")}};
  EXPECT_THAT(make_history(mixed).notes,
              ElementsAre(HasSubstr("mixes runs that differ in instruction set")));
  EXPECT_THAT(compare_saved(mixed, mixed).notes, testing::Contains(HasSubstr("mixes runs")));
  EXPECT_TRUE(make_history({"runs", {on("avx2"), on("avx2")}}).notes.empty());
}

}  // namespace
}  // namespace qkern::compare
