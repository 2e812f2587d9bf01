// What the HTML page says and draws. in_browser.js covers what it does.
#include "compare/made_up_runs.hpp"
#include "compare/reports.hpp"
#include "report/page/run_charts.hpp"

namespace qkern::compare::html {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Not;
using testing::Optional;

std::string product(const std::string& name, double gops, const std::string& more = "") {
  return entry(name, 1000, fmt::format(R"(, "items_per_second": {}{})", gops * 1e9, more));
}

std::vector<Figure> figures_of(const std::string& title, const std::vector<std::string>& entries) {
  for (const Section& section : chart_run(parse_run(file_of(entries), "run.json"))) {
    if (section.title == title) return section.figures;
  }
  throw std::out_of_range("no section is named " + title);
}

Report report_of(const std::vector<std::string>& entries, const std::string& context = "") {
  return make_report(parse_run(file_of(entries, context), "run.json"));
}

std::string draw(const std::vector<Figure>& figures) {
  Looks looks;
  return draw_figures(figures, looks);
}

TEST(RunPage, OpensWithTokensASecondOrTheRatios) {
  const std::string page = render_html(report_of(
      {entry("gguf/products_a8/1t/32", 1, R"(, "tokens_per_second": 900, "left_out_share": 0.1)"),
       entry("gguf/forward_f32/2t/decode/real_time", 1, R"(, "tokens_per_second": 57.1)"),
       product("versus/q4_0/qkern_1t_hot/8x8x32", 1, R"(, "error": 0)"),
       product("versus/q4_0/mine_1t_hot/8x8x32", 1,
               R"(, "error": 0, "ratio": 1.5, "ratio_low": 1.4, "ratio_high": 1.6)")}));
  EXPECT_THAT(page.substr(page.find("</h1>"), page.find("<p ") - page.find("</h1>")),
              testing::ContainsRegex("f32 activations, 2 threads.*decoding</td><td>57.1<.*32 "
                                     "tokens at once.*at most 900.*mine</td><td>1.50x"));
}

TEST(RunPage, MarksTheRecipesThatAnotherBeatsAtBoth) {
  const auto recipe = [](const std::string& row, double speed, double divergence) {
    return entry(
        "recipes/m-" + row, 1,
        fmt::format(R"(, "tokens_per_second": {}, "kl_from_reference": {}, "file_bytes": 1e8,
                                "perplexity": 9, "top1_with_reference": 0.9)",
                    speed, divergence));
  };
  const std::vector entries{recipe("<b>/decode", 40, 0.3), recipe("Q4/decode", 50, 0.04),
                            recipe("Q8/decode", 30, 0.001), recipe("<b>/prefill", 200, 0.3),
                            recipe("Q4/prefill", 100, 0.04)};
  std::vector<std::string> beaten;
  for (const Figure& figure : figures_of("Quality against speed", entries)) {
    for (const auto& [name, points] : std::get<Scatter>(figure.chart).series) {
      if (points.at(0).hollow) beaten.push_back(points[0].row);
    }
  }
  EXPECT_THAT(beaten, ElementsAre("recipes/m-<b>/decode"));
  EXPECT_THAT(render_html(report_of(entries)),
              AllOf(HasSubstr("<td>in decoding by Q4</td>"), HasSubstr("class=\"hollow\""),
                    Not(HasSubstr("m-<b>"))));
}

TEST(RunPage, ALeadWithinTheMarginsBeatsNoRecipe) {
  std::vector<bench::Recipe> recipes{{"a", {{"kl_from_reference", 0.05}}},
                                     {"b", {{"kl_from_reference", 0.04}}}};
  recipes[0].speeds[0] = {100, 3};
  recipes[1].speeds[0] = {104, 4};
  EXPECT_EQ(rival_that_beats(recipes[0], recipes, 0), nullptr);
  recipes[1].speeds[0] = {106, 4};
  EXPECT_EQ(rival_that_beats(recipes[0], recipes, 0), &recipes[1]);
}

TEST(RunCharts, AFormatKeepsItsColour) {
  Looks looks;
  looks.of("ggml");
  EXPECT_EQ(looks.of("q4_k"), Looks().of("q4_k_a8"));
  EXPECT_EQ(looks.of("q4_k") % 9, looks.of("q4_k_f32") % 9);
  EXPECT_NE(looks.of("q4_k") % 4, looks.of("q4_k_f32") % 4);
  EXPECT_NE(looks.of("q4_k") % 9, looks.of("q6_k") % 9);
}

TEST(RunCharts, TwoPointsMakeNoChart) {
  const std::string more =
      R"(, "bytes_per_second": 1e9, "roofline": 0.5, "error": 0.01, "time_share_a": 0.5, "time_share_b": 0.5)";
  const std::vector entries{product("g/f/a_1t/1x1x1", 1, more), product("g/f/a_1t/8x1x1", 1, more)};
  for (const Section& section : chart_run(parse_run(file_of(entries), ""))) {
    EXPECT_THAT(section.figures, IsEmpty()) << section.title;
  }
}

TEST(RunPage, ShowsRooflinePairedRatioAndRates) {
  const Report report = report_of(
      {product("versus/q4_0/mine_1t_hot/1x8x32", 50,
               R"(, "bytes_per_second": 2e10, "roofline": 0.77, "error": 0.005, "ratio": 1.5,
                  "ratio_low": 1.4, "ratio_high": 1.6)")},
      R"("versus/ggml": "0.21.0")");
  EXPECT_THAT(report.lines[0].cells,
              ElementsAre("versus/q4_0/mine_1t_hot/1x8x32", "1.00 us", "-", "1", "5.0e-03", "1.50x",
                          "1.40 to 1.60", "77%", "20.0 GB/s", "50.0 Gop/s"));
  EXPECT_THAT(report.notes, Contains("versus/ggml: 0.21.0"));
  EXPECT_THAT(render_html(report), HasSubstr("drift cancels"));
  EXPECT_THAT(render_html(report_of({entry("a", 1)})),
              Not(testing::AnyOf(HasSubstr("drift cancels"), HasSubstr("Roofline"))));
}

TEST(RunPage, HasTheConsolesSpreadWhichIgnoresOneOutlier) {
  std::vector<std::string> samples{entry("a", 1000)};
  for (int time = 95; time < 105; ++time) samples.push_back(entry("a", time));
  EXPECT_EQ(report_of(samples).lines[0].cells[2], "4.0%");
}

TEST(RunPage, ShowsAModelsFigures) {
  const Report report = report_of({entry("gguf/forward_a8/1t/decode", 1e7, R"(,
      "tokens_per_second": 100, "qkern_share": 0.9, "perplexity": 13.75, "kl_divergence": 0.0012,
      "top1_agreement": 0.975)")});
  EXPECT_EQ(report.lines[0].cells.back(), "100 token/s");
  EXPECT_EQ(report.lines[0].note,
            "100.0 tokens/s, 90% of the time in qkern, perplexity 13.75, int8 activations alone, "
            "against f32 ones and the same weights: "
            "KL divergence 0.0012, "
            "top-1 agreement 97.5%");
}

TEST(ComparisonPage, ExplainsPairsOnlyWhereThereAreAny) {
  Comparison comparison = compare_files(file_of({entry("a", 1)}), file_of({entry("a", 2)}));
  EXPECT_THAT(render_html(make_report(comparison)),
              AllOf(HasSubstr(">slower</button>"), Not(HasSubstr("drift cancels"))));
  comparison.method = "resident, alternating, 3 launches in 1.0 s";
  EXPECT_THAT(render_html(make_report(comparison)), HasSubstr("drift cancels"));
}

TEST(RunCharts, SpeedAgainstMComparesFormatsOrLanesOnOneMatrix) {
  const auto figures = figures_of(
      "Speed against m",
      {product("model/q4_0_a8/1t_hot/1x8x32", 10), product("model/q4_0_a8/1t_hot/32x8x32", 40),
       product("model/q8_0_a8/1t_hot/1x8x32", 5), product("model/q8_0_f32/1t_hot/1x8x32", 2),
       product("model/q4_0_a8/1t_cold/8x8x32", 3), product("versus/q4_0/ggml_1t_hot/1x8x32", 1),
       product("versus/q4_0/ggml_1t_hot/8x8x32", 2), product("versus/q4_0/ggml_1t_hot/9x8x32", 2)});
  ASSERT_EQ(figures.size(), 2);
  EXPECT_EQ(figures[0].caption, "model/*_a8, 1t_hot, weights 8x32");
  const auto& formats = std::get<Scatter>(figures[0].chart).series;
  ASSERT_THAT(formats, ElementsAre(Key("q4_0"), Key("q8_0")));
  EXPECT_EQ(formats.at("q4_0").at(1).x, 32);
  EXPECT_DOUBLE_EQ(formats.at("q4_0").at(1).y, 40);
  EXPECT_THAT(std::get<Scatter>(figures[1].chart).series, ElementsAre(Key("ggml")));
}

TEST(RunCharts, RooflineHasEachRowsRoofAndItsThreadsCeilings) {
  const auto figures = figures_of(
      "Roofline", {product("qgemv/512", 40, R"(, "bytes_per_second": 1e10, "roofline": 0.5)"),
                   product("a/1", 1, R"(, "bytes_per_second": 1e10, "roofline": 0.5)"),
                   product("a/2", 1, R"(, "bytes_per_second": 1e10, "roofline": 0.5)"),
                   entry("ceiling/read_l2/1t", 1, R"(, "peak_per_second": 7e10)"),
                   entry("ceiling/f32_fma/1t", 1, R"(, "peak_per_second": 9e10)"),
                   entry("ceiling/f32_fma/mt/real_time", 1, R"(, "peak_per_second": 2e11)")});
  ASSERT_EQ(figures.size(), 1);
  const auto& chart = std::get<Scatter>(figures[0].chart);
  EXPECT_THAT(chart.series.at("qgemv"),
              ElementsAre(FieldsAre("qgemv/512", DoubleEq(4), DoubleEq(40), HasSubstr("50%"),
                                    Optional(DoubleEq(80)), false)));
  EXPECT_THAT(chart.ceilings, ElementsAre(FieldsAre("read_l2", DoubleEq(70), true),
                                          FieldsAre("f32_fma", DoubleEq(90), false)));
}

TEST(RunCharts, ErrorAgainstSpeedLeavesOutExactRows) {
  const auto figures = figures_of("Error against speed",
                                  {product("model/q4_0_a8/1t_hot/1x8x32", 10, R"(, "error": 5e-3)"),
                                   product("model/q4_0_f32/1t_hot/1x8x32", 4, R"(, "error": 1e-7)"),
                                   product("model/q8_0_f32/1t_hot/1x8x32", 4, R"(, "error": 1e-7)"),
                                   product("model/qgemm_i8/1t_hot/1x8x32", 9, R"(, "error": 0)")});
  ASSERT_EQ(figures.size(), 1);
  const auto& series = std::get<Scatter>(figures[0].chart).series;
  ASSERT_THAT(series, ElementsAre(Key("q4_0_a8"), Key("q4_0_f32"), Key("q8_0_f32")));
  EXPECT_EQ(series.at("q4_0_a8").at(0).y, 5e-3);
}

TEST(RunCharts, AModelsTimeIsCutByItsShares) {
  const auto figures = figures_of(
      "Where a model's time goes",
      {entry("gguf/forward_a8/1t/decode", 8e6,
             R"(, "time_share_down": 0.25, "time_share_qkv": 0.75, "time_share_silu": 1e-9)")});
  ASSERT_EQ(figures.size(), 1);
  EXPECT_THAT(draw(figures), testing::ContainsRegex("qkv.*6.00 ms.*75%.*down.*2.00 ms"));
}

TEST(RunCharts, PointsSitWhereTheirAxesSay) {
  const Scatter chart{{"x", Scale::powers_of_ten},
                      {"y"},
                      false,
                      {{"s", {{"low", 1, 3}, {"middle", 10, 1.5}, {"high", 100, 6}}}}};
  EXPECT_THAT(draw({{"", chart}}), AllOf(HasSubstr(R"("low" transform="translate(52.0,125.0)"),
                                         HasSubstr(R"("middle" transform="translate(231.0,182.5)"),
                                         HasSubstr(R"("high" transform="translate(410.0,10.0)")));
}

TEST(RunCharts, FiguresThatCannotBeDrawnAreLeftOut) {
  for (const char* odd : {"0", "-1", "NaN", "Infinity", "1e308", "1e-308"}) {
    const std::string more = fmt::format(
        R"(, "bytes_per_second": {0}, "roofline": {0}, "error": {0}, "time_share_a": {0}, "time_share_b": {0}, "time_share_c": {0})",
        odd);
    const std::vector entries{product("g/f/a_1t/1x1x1", 1, more),
                              product("g/f/b_1t/1x1x1", 1, more),
                              product("g/f/c_1t/1x1x1", 1, more)};
    for (const Section& section : chart_run(parse_run(file_of(entries), ""))) {
      EXPECT_THAT(section.figures, IsEmpty()) << section.title << " with " << odd;
    }
  }
}

TEST(RunPage, NamesStayTextInChartsAndContext) {
  const std::string more = R"(, "bytes_per_second": 1e9, "roofline": 0.5, "error": 0.01,
                                "time_share_<x>": 1, "time_share_a": 1, "time_share_b": 1)";
  const std::string page = render_html(report_of(
      {product(R"(<x>/<x>/\"<x>_1t_hot/1x8x32)", 1, more),
       product("<x>/<x>/b_1t_hot/1x8x32", 1, more), product("<x>/<x>/b_1t_hot/8x8x32", 1, more),
       product("<x>/<x>/c_1t_hot/1x8x32", 1, more),
       entry("ceiling/<x>/1t", 1, R"(, "peak_per_second": 2e9)")},
      R"("versus/<x>": "<x>")"));
  EXPECT_THAT(page, AllOf(HasSubstr("</svg>&quot;&lt;x&gt;</li>"), HasSubstr("<dd>&lt;x&gt;</dd>"),
                          HasSubstr("Error against speed"), Not(HasSubstr("<x>"))));
}

}  // namespace
}  // namespace qkern::compare::html
