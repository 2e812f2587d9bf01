// Row names, and text for a terminal.
#include <gmock/gmock.h>

#include "support/columns.hpp"
#include "support/row_name.hpp"
#include "support/text.hpp"

namespace qkern::bench {
namespace {

using testing::FieldsAre;
using testing::Optional;

TEST(RowName, SplitsIntoSubjectLaneModeAndShape) {
  EXPECT_THAT(RowName::parse("versus/q4_k/my_2t_try_mt_cold/8x64x256/real_time"),
              Optional(FieldsAre("versus", "q4_k", "my_2t_try",
                                 Mode{Mode::kAllThreads, Cache::cold}, Shape{8, 64, 256})));
  EXPECT_THAT(RowName::parse("gguf/q5_0_a8/12t_hot/1x2x32"),
              Optional(FieldsAre("gguf", "q5_0_a8", "", Mode{12}, Shape{1, 2, 32})));
  EXPECT_THAT(RowName::parse("isa/int8_a8/avx_vnni/1x2x3"),
              Optional(FieldsAre("isa", "int8_a8", "avx_vnni", Mode{Mode::kUnsaid, Cache::unsaid},
                                 Shape{1, 2, 3})));
  EXPECT_THAT(RowName::parse("gpu/formats/q4_0_a8/cold/1x2x32/manual_time"),
              Optional(FieldsAre("gpu/formats", "q4_0_a8", "", Mode{Mode::kUnsaid, Cache::cold},
                                 Shape{1, 2, 32})));
  EXPECT_THAT(
      RowName::parse("versus/products/ik_plain_2t/512"),
      Optional(FieldsAre("versus", "products", "ik_plain", Mode{2, Cache::unsaid}, Shape{512})));
  for (const char* other :
       {"", "///", "versus/", "a/b/c/64x768", "a/b/c/0x1x1", "int4_gemm/1x2x3"}) {
    EXPECT_FALSE(RowName::parse(other)) << other;
  }
}

TEST(RowName, ALanesNameCanHoldAnything) {
  for (const char* lane : {"a_lane", "x/y_1t_hot/1x2x3", "<b>|_"}) {
    const RowName row{"versus", "q4_k", lane, {12, Cache::cold}, {1, 20, 300}};
    EXPECT_THAT(RowName::parse(row.text()),
                Optional(FieldsAre("versus", "q4_k", lane, row.mode, row.shape)));
  }
}

TEST(Columns, AWideTableKeepsEveryCellWithinThePage) {
  const std::string name(70, 'n');
  Table table{{"Row"}, {name}};
  for (char letter = 'A'; letter <= 'L'; ++letter) {
    for (auto& cells : table) cells.emplace_back(12, letter);
  }
  table[1].emplace_back(std::string(60, 'x') + ' ' + std::string(60, 'y'));
  std::vector<Align> alignment(13, Align::right);
  alignment.push_back(Align::note);
  const std::string text = align_columns(table, alignment);
  for (const std::string_view line : split(text, '\n')) EXPECT_LE(line.size(), kPageWidth) << line;
  for (char letter = 'A'; letter <= 'L'; ++letter) EXPECT_EQ(std::ranges::count(text, letter), 24);
  EXPECT_THAT(text, testing::AllOf(testing::HasSubstr(name),
                                   testing::EndsWith(std::string(60, 'y') + '\n')));
}

}  // namespace
}  // namespace qkern::bench
