#include <fstream>

#include "compare/made_up_runs.hpp"
#include "support/process.hpp"

namespace qkern::compare {
namespace {

using testing::HasSubstr;

class Criterion : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) const {
    create_directories((folder_.path() / name).parent_path());
    std::ofstream(folder_.path() / name) << text;
  }
  Row first_row(TimeKind time = TimeKind::real) const {
    return read_runs(folder_.path(), time).at(0).rows.at(0);
  }
  std::string refused(TimeKind time = TimeKind::real) const {
    return refusal_of([&] { first_row(time); });
  }

 private:
  process::TemporaryFolder folder_;
};

// The fixture is from `cargo bench` with Criterion 0.3.6.
TEST_F(Criterion, ARealFolderIsOneRunWithItsSamples) {
  const std::vector<compare::Run> runs = read_runs(FIXTURES "/criterion");
  ASSERT_EQ(runs.size(), 1U);
  const std::vector<Row>& rows = runs[0].rows;
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0].name, "int4_pack_unpack/quantize/256");
  EXPECT_EQ(rows[1].name, "odd/name <int8>");
  EXPECT_EQ(rows[2].name, "qgemv/128");
  EXPECT_EQ(rows[2].samples, 10U);
  EXPECT_NEAR(rows[2].time_ns, 2012.082, 0.01);  // the median in Criterion's own estimates
  EXPECT_TRUE(rows[0].bytes_per_second && rows[2].items_per_second);
}

TEST_F(Criterion, ReadsTheLatestSamplesInEitherLayout) {
  const std::string description = R"({"full_id": "g/1", "throughput": {"Elements": 50}})";
  write("g/1/base/benchmark.json", description);
  write("g/1/base/sample.json", "[[1], [999]]");
  write("g/1/new/benchmark.json", description);
  for (const char* samples :
       {R"({"iters": [1, 2, 3], "times": [9, 20, 36]})", "[[1, 2, 3], [9, 20, 36]]"}) {
    write("g/1/new/sample.json", samples);
    EXPECT_EQ(first_row().time_ns, 10);
    EXPECT_EQ(first_row().items_per_second, 5e9);
  }
  write("g/1/new/sample.json", "[[0], [5]]");
  EXPECT_EQ(first_row().state, Row::State::failed);
}

TEST_F(Criterion, NamesWhatIsWrongWithAFolder) {
  EXPECT_THAT(refused(), HasSubstr("no results of Criterion's"));
  write("data/main/a/benchmark.cbor", "");
  EXPECT_THAT(refused(), HasSubstr("cargo bench"));
  write("a/new/benchmark.json", R"({"full_id": "a", "throughput": null})");
  EXPECT_THAT(refused(), HasSubstr("sample.json: No such file"));
  for (const auto& [samples, cause] : {std::pair{"", "truncated"},
                                       {R"({"iters": [1)", "truncated"},
                                       {R"({"iters": [1]})", "not a result"},
                                       {"[[1, 2], [5]]", "holds 2 iteration counts for 1"}}) {
    write("a/new/sample.json", samples);
    EXPECT_THAT(refused(), HasSubstr(std::string("sample.json: ") + cause));
  }
  write("a/new/sample.json", "[[1], [5]]");
  EXPECT_THAT(refused(TimeKind::cpu), HasSubstr("no CPU time"));
  write("b/new/sample.json", "[[1], [5]]");
  EXPECT_THAT(refused(), HasSubstr("b/new: has samples, but no benchmark.json"));
}

}  // namespace
}  // namespace qkern::compare
