// GgufFile on small files: what it reads, and what it says of those that it cannot.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <random>

#include <qkern/gguf.hpp>

#include "gguf/writer.hpp"
#include "support/assertions.hpp"

namespace qkern::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Q8_0 blocks with a scale of 1, whose values are all `first`, then all `first + 1`, and so on.
std::string q8_0_blocks(int count, int first = 1) {
  std::string bytes;
  for (int i = 0; i < count; ++i)
    bytes += "\0\x3C"s + std::string(32, static_cast<char>(first + i));
  return bytes;
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const GgufError& error) {
    return error.what();
  }
  return "no error";
}

class Gguf : public testing::Test {
 protected:
  // No single code page of Windows has all of this name's letters.
  Gguf() {
    folder_ = fs::temp_directory_path() / u8"gguf-\u00e9\u0416\u6a21\U0001F999-";
    folder_ += std::to_string(std::random_device()());
    fs::create_directory(folder_);
  }
  ~Gguf() override { fs::remove_all(folder_); }

  fs::path save(const std::string& bytes, const std::string& name = "model.gguf") {
    fs::remove(folder_ / name);  // An earlier one may still be mapped.
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return folder_ / name;
  }

  GgufFile open(const GgufWriter& writer) { return GgufFile(save(writer.bytes())); }

  static std::string refusal_at(const fs::path& path) {
    return error_of([&] { const GgufFile file(path); });
  }

  std::string refusal(const std::string& bytes) {
    std::string message = refusal_at(save(bytes));
    EXPECT_THAT(message, testing::StartsWith((folder_ / "model.gguf: ").string()));
    return message;
  }
  std::string refusal(const GgufWriter& writer) { return refusal(writer.bytes()); }

  // Shard i of 3 holds one tensor, "t<i>".
  static GgufWriter shard(int index, std::size_t alignment = 32, int tensors = 3) {
    return GgufWriter(alignment)
        .value("split.no", static_cast<std::uint16_t>(index))
        .value("split.count", std::uint16_t{3})
        .value("split.tensors.count", tensors)
        .tensor('t' + std::to_string(index), kQ8_0, {32, 2}, q8_0_blocks(2, index));
  }

  fs::path save_shard(int index, const GgufWriter& writer) {
    return save(writer.bytes(), "m-0000" + std::to_string(index + 1) + "-of-00003.gguf");
  }

  fs::path folder_;
};

TEST_F(Gguf, ReadsMixedTypesAndAnyRowCountInBothVersions) {
  const GgufWriter writer = GgufWriter()
                                .tensor("norm", kF32, {5}, std::string(20, 'n'))
                                .tensor("odd", kQ8_0, {64, 17}, q8_0_blocks(34))
                                .tensor("lacking", kQ8_K, {256, 3}, std::string(876, 'l'))
                                .tensor("future", kFutureType, {7, 7}, std::string(64, 'f'))
                                .tensor("last", kF16, {1, 1, 2, 3}, std::string(12, 'h'));
  for (const std::uint32_t version : {2U, 3U}) {
    const GgufFile file(save(writer.bytes(version)));
    const auto is = [](auto... fields) { return testing::FieldsAre(fields..., testing::_); };
    EXPECT_THAT(std::vector(file.tensors().begin(), file.tensors().end()),
                ElementsAre(is("norm", "F32", Format::f32, 1U, 5U, 1U),
                            is("odd", "Q8_0", Format::q8_0, 17U, 64U, 1U),
                            is("lacking", "Q8_K", std::nullopt, 3U, 256U, 1U),
                            is("future", "unknown", std::nullopt, 7U, 7U, 1U),
                            is("last", "F16", Format::f16, 1U, 1U, 6U)));
    EXPECT_EQ(text_of(file.tensor("odd").bytes), q8_0_blocks(34));
    EXPECT_EQ(text_of(file.tensor("lacking").bytes), std::string(876, 'l'));
    EXPECT_EQ(text_of(file.tensor("future").bytes), std::string(64, 'f'));
    EXPECT_EQ(file.size_bytes(), writer.bytes().size());
    EXPECT_EQ(file.find("absent"), nullptr);
    EXPECT_THAT(error_of([&] { std::ignore = file.tensor("absent"); }), HasSubstr("\"absent\""));
    EXPECT_TRUE(is_refused([&] { std::ignore = file.tensor("lacking").weights(); }, {"Q8_K"}));
  }
}

TEST_F(Gguf, HonoursAnyAlignment) {
  for (const std::uint32_t alignment : {1U, 8U, 24U, 64U, 4096U}) {
    const GgufFile file = open(GgufWriter(alignment)
                                   .value("general.alignment", alignment)
                                   .tensor("a", kQ8_0, {32}, q8_0_blocks(1))
                                   .tensor("b", kQ8_0, {32}, q8_0_blocks(1, 7)));
    std::vector<float> row(32);
    file.tensor("b").weights().dequantize_row(0, row);
    EXPECT_EQ(row, std::vector(32, 7.0F)) << alignment;
  }
}

TEST_F(Gguf, PacksOneExpert) {
  const GgufFile file = open(GgufWriter().tensor("experts", kQ8_0, {32, 2, 3}, q8_0_blocks(6)));
  const GgufTensor& experts = file.tensor("experts");
  std::vector<float> row(32);
  experts.weights(2).dequantize_row(1, row);
  EXPECT_EQ(row, std::vector(32, 6.0F));
  EXPECT_TRUE(is_refused([&] { std::ignore = experts.weights(3); }, {"matrix is 3", "experts"}));
}

TEST_F(Gguf, CopiesNothingAndACopyKeepsTheMapping) {
  const std::string bytes = GgufWriter().tensor("a", kF32, {8}, std::string(32, 'a')).bytes();
  EXPECT_EQ(GgufFile::from_memory(bytes_of(bytes)).tensor("a").bytes.data(),
            bytes_of(bytes).last(32).data());

  std::optional<GgufFile> original(save(bytes));
  const GgufFile copy = *original;
  original.reset();
  EXPECT_EQ(text_of(copy.tensor("a").bytes), std::string(32, 'a'));
}

TEST_F(Gguf, LooksUpMetadataByType) {
  const GgufFile file = open(GgufWriter()
                                 .value("nested", std::vector<std::vector<int>>{{1, -2}, {}})
                                 .value("small", std::int8_t{-3})
                                 .value("large", std::uint64_t{1} << 40)
                                 .value("float", 0.5F)
                                 .value("double", 0.25)
                                 .value("flag", true)
                                 .value("text", "llama")
                                 .value("tokens", std::vector<std::string>{"a", "", "bc"}));
  EXPECT_EQ(file.keys().size(), 8);
  EXPECT_EQ(file.value<long>("small"), -3);
  EXPECT_EQ(file.value<float>("small"), -3);
  EXPECT_EQ(file.value<std::size_t>("large"), std::size_t{1} << 40);
  EXPECT_EQ(file.value<double>("float"), 0.5);
  EXPECT_EQ(file.value<float>("double"), 0.25F);
  EXPECT_TRUE(file.value<bool>("flag"));
  EXPECT_EQ(file.value<std::string_view>("text"), "llama");
  EXPECT_THAT(file.value<std::vector<std::string_view>>("tokens"), ElementsAre("a", "", "bc"));
  EXPECT_THAT(file.value<std::vector<std::vector<long>>>("nested"),
              ElementsAre(ElementsAre(1, -2), ElementsAre()));
  EXPECT_EQ(file.find_value<int>("absent"), std::nullopt);

  const auto error_as_unsigned = [&](const char* key) {
    return error_of([&] { std::ignore = file.value<unsigned>(key); });
  };
  EXPECT_THAT(error_as_unsigned("absent"), HasSubstr("no key \"absent\""));
  EXPECT_THAT(error_as_unsigned("small"), HasSubstr("\"small\" is -3, which is out of range"));
  EXPECT_THAT(error_as_unsigned("large"), HasSubstr("out of range"));
  EXPECT_THAT(error_as_unsigned("float"),
              HasSubstr("a floating-point number, expected an integer"));
  EXPECT_THAT(error_of([&] { std::ignore = file.find_value<std::string_view>("tokens"); }),
              HasSubstr("holds an array, expected a string"));
}

TEST_F(Gguf, AnyShardOpensTheWholeModel) {
  const std::vector paths{save_shard(0, shard(0).value("name", "whole")), save_shard(1, shard(1)),
                          save_shard(2, shard(2))};
  for (const fs::path& path : paths) {
    const GgufFile file(path);
    EXPECT_EQ(file.value<std::string_view>("name"), "whole");
    ASSERT_EQ(file.tensors().size(), 3);
    EXPECT_EQ(text_of(file.tensors()[2].bytes), q8_0_blocks(2, 2));
  }
}

TEST_F(Gguf, LaterShardsMayBePaddedAsTheFirstOrAsUsual) {
  save_shard(0, shard(0, 1024).value("general.alignment", 1024U));
  save_shard(1, shard(1, 1024));
  const GgufFile file(save_shard(2, shard(2, 32)));
  EXPECT_EQ(text_of(file.tensor("t1").bytes), q8_0_blocks(2, 1));
  EXPECT_EQ(text_of(file.tensor("t2").bytes), q8_0_blocks(2, 2));
}

TEST_F(Gguf, NamesAShardThatIsMissingOrWrong) {
  const fs::path first = save_shard(0, shard(0));
  save_shard(2, shard(2));
  EXPECT_THAT(refusal_at(first),
              testing::ContainsRegex("shard 2 of 3 is missing: .*m-00002-of-00003.gguf"));
  save_shard(1, shard(2));
  EXPECT_THAT(refusal_at(first), HasSubstr("00002-of-00003.gguf: it holds shard 3 of 3"));
  save(shard(1).bytes().substr(0, 200), "m-00002-of-00003.gguf");
  EXPECT_THAT(refusal_at(first), HasSubstr("00002-of-00003.gguf: it is cut off in tensor \"t1\""));
  save_shard(1, shard(1));
  save_shard(0, shard(0, 32, 4));
  EXPECT_THAT(refusal_at(first), HasSubstr("hold 3 tensors, expected 4"));
  EXPECT_THAT(refusal(shard(1)), HasSubstr("its name ends in -00002-of-00003.gguf"));
}

TEST_F(Gguf, SaysWhereADownloadWasCutOff) {
  const std::string bytes = GgufWriter()
                                .value("tokens", std::vector<std::string>(9, "word"))
                                .tensor("a", kF32, {8}, std::string(32, 'a'))
                                .tensor("b", kF32, {8}, std::string(32, 'b'))
                                .tensor("c", kF32, {8}, std::string(32, 'c'))
                                .bytes();
  EXPECT_THAT(refusal(bytes.substr(0, bytes.size() - 40)),
              HasSubstr("cut off in tensor \"b\": it has 344 bytes of 384, so 40 are missing"));
  EXPECT_THAT(refusal(bytes.substr(0, 150)),
              HasSubstr("cut off or damaged: metadata key \"tokens\""));
  EXPECT_THAT(refusal("GG"s), HasSubstr("cut off"));
}

TEST_F(Gguf, NamesATypeWhoseNumberAForkUsesForOtherBlocks) {
  // 4 rows of 2,048 weights take 2,304 bytes as Q2_0, and 2,176 in blocks of 128 in 34 bytes.
  const auto file_of = [](std::uint32_t type, std::size_t bytes, bool is_last) {
    GgufWriter writer = GgufWriter().tensor("w", type, {2048, 4}, std::string(bytes, 'w'));
    return is_last ? writer : writer.tensor("norm", kF32, {8}, std::string(32, 'n'));
  };
  for (const bool is_last : {false, true}) {
    EXPECT_EQ(GgufFile(save(file_of(kQ2_0, 2304, is_last).bytes())).tensor("w").format,
              Format::q2_0);
    EXPECT_THAT(refusal(file_of(kQ2_0, 2176, is_last)),
                testing::AllOf(HasSubstr("\"w\" has 2176 bytes in the file, but as type 42, Q2_0"),
                               HasSubstr("it takes 2304"), HasSubstr("another format")));
    EXPECT_THAT(refusal(file_of(kF8_E4M3, 4096, is_last)), HasSubstr("type 43, F8_E4M3"));
    EXPECT_THAT(refusal(file_of(kF8_E4M3, 8704, is_last)), HasSubstr("type 43, F8_E4M3"));
  }
}

TEST_F(Gguf, SeesACutInsideAnUnknownType) {
  for (const std::uint64_t twin_rows : {0U, 300U, 1000U}) {
    GgufWriter writer;
    if (twin_rows != 0)
      writer.tensor("twin", kFutureType, {256, twin_rows}, std::string(70 * twin_rows, 't'));
    const std::string bytes =
        writer.tensor("last", kFutureType, {256, 1000}, std::string(70'000, 'l')).bytes();
    EXPECT_GE(GgufFile(save(bytes)).tensor("last").bytes.size(), 70'000U);
    for (const std::size_t missing : {512U, 20'480U, 50'000U, 70'016U}) {
      EXPECT_THAT(refusal(bytes.substr(0, bytes.size() - missing)),
                  HasSubstr("cut off in tensor \"last\""))
          << missing << " bytes missing, twin of " << twin_rows;
    }
  }
}

TEST_F(Gguf, TellsAnUnknownTypesSizeFromATensorOfAnotherWidth) {
  const std::string bytes = GgufWriter()
                                .tensor("wide", kFutureType, {512, 256}, std::string(65'536, 'w'))
                                .tensor("tall", kFutureType, {256, 512}, std::string(65'536, 't'))
                                .bytes();
  EXPECT_EQ(GgufFile(save(bytes)).tensor("tall").bytes.size(), 65'536U);
  EXPECT_THAT(refusal(bytes.substr(0, bytes.size() - 32'768)), HasSubstr("cut off in tensor"));
}

TEST_F(Gguf, SaysWhatAFileIsInstead) {
  const std::pair<std::string, const char*> impostors[] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"},
      {"<!DOCTYPE html><html>", "web page"},
      {"\xEF\xBB\xBF\r\n  <html>", "web page"},
      {"GGUF\0\0\0\3"s + std::string(16, '\0'), "big-endian"},
      {GgufWriter().bytes(1), "version 1, expected 2 or 3"},
      {GgufWriter().bytes(4), "version 4"},
      {"tjgg\3\0\0\0"s, "before GGUF"},
      {encode(R"({"__metadata__":{}})"), "safetensors"},
      {"PK\3\4", "archive"},
      {std::string(64, '\0'), "zeros"},
      {"Entry not found\x1B", R"(starts with "Entry not found\x1b")"}};
  for (const auto& [bytes, cause] : impostors) EXPECT_THAT(refusal(bytes), HasSubstr(cause));

  EXPECT_THAT(refusal_at(folder_ / "absent"), HasSubstr("absent: cannot open it: No such file"));
  EXPECT_THAT(refusal_at(folder_), HasSubstr("a folder"));
#if !defined(_WIN32)
  ASSERT_EQ(mkfifo((folder_ / "fifo").c_str(), 0600), 0);
  EXPECT_THAT(refusal_at(folder_ / "fifo"), HasSubstr("a pipe"));
#endif
}

TEST_F(Gguf, ChecksCountsAgainstTheLimitsAndTheFilesSize) {
  const auto header = [](std::uint64_t tensors, std::uint64_t keys) {
    return "GGUF" + encode(3) + encode(tensors) + encode(keys);
  };
  EXPECT_THAT(refusal(header(UINT64_MAX, 0)), HasSubstr("tensors, over the limit of 1048576"));
  EXPECT_THAT(refusal(header(1000, 0)), HasSubstr("the header needs at least 23992 bytes more"));
  EXPECT_THAT(refusal(header(0, 65537)), HasSubstr("keys, over the limit"));
  EXPECT_THAT(refusal(GgufWriter().value(std::string(65536, 'k'), 1)), HasSubstr("bytes of name"));
  EXPECT_THAT(refusal(GgufWriter().raw_value("k", 8, encode(std::int64_t{1} << 31))),
              HasSubstr("bytes of text"));
  EXPECT_THAT(refusal(GgufWriter().raw_value("k", 9, encode(10) + encode(std::int64_t{1} << 61))),
              HasSubstr("array elements, over the limit"));
  std::string nest;
  for (int level = 0; level < 9; ++level) nest += encode(9) + encode(std::int64_t{1});
  EXPECT_THAT(refusal(GgufWriter().raw_value("k", 9, nest)), HasSubstr("9 levels of arrays"));
  EXPECT_THAT(refusal(GgufWriter().entry("t", kF32, {1, 1, 1, 1, 1}, 0)),
              HasSubstr("5 dimensions"));
  EXPECT_THAT(
      refusal(GgufWriter().entry("t", kF32, {std::uint64_t{1} << 32, std::uint64_t{1} << 32}, 0)),
      HasSubstr("more values than the limit"));
  EXPECT_THAT(refusal(GgufWriter().value("split.count", 10'000)), HasSubstr("10000 shards"));
}

TEST_F(Gguf, RefusesAHeaderThatContradictsItself) {
  const GgufWriter one = GgufWriter().tensor("a", kF32, {16}, std::string(64, 'a'));
  EXPECT_THAT(refusal(GgufWriter(one).entry("b", kF32, {8}, 32)), HasSubstr("overlap"));
  EXPECT_THAT(refusal(GgufWriter(one).entry("b", kF32, {0}, 65)),
              HasSubstr("multiple of the align"));
  EXPECT_THAT(refusal(GgufWriter(one).entry("b", kF32, {8}, UINT64_MAX - 31)),
              HasSubstr("claims the offset"));
  EXPECT_THAT(refusal(GgufWriter(one).entry("a", kF32, {0}, 64)),
              HasSubstr("two tensors are named"));
  EXPECT_THAT(refusal(GgufWriter().entry("a", kQ4_K, {576}, 0)), HasSubstr("multiple of 256"));
  EXPECT_THAT(refusal(GgufWriter().value("k", 1).value("k", 2)), HasSubstr("occurs twice"));
  EXPECT_THAT(refusal(GgufWriter().raw_value("k", 13, "x")), HasSubstr("unknown value type 13"));
  EXPECT_THAT(refusal(GgufWriter().value("general.alignment", 0U)), HasSubstr("alignment is 0"));
}

}  // namespace
}  // namespace qkern::test
