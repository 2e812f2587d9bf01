#include "support/process.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <fstream>
#include <system_error>

namespace qkern::process {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kAmple{60};

TEST(Process, PassesArgumentsUntouchedAndCapturesBothStreams) {
  const Result result = run(
      {{"sh", "-c", R"(printf %s "$1$X"; pwd >&2; exit 3)", "", "a; $b *"}, {"X=!"}, "/"}, kAmple);
  EXPECT_EQ(result.out, "a; $b *!");
  EXPECT_EQ(result.err, "/\n");
  EXPECT_EQ(result.describe(), "exited with status 3");
}

TEST(Process, CapturesMoreThanAPipeHolds) {
  EXPECT_EQ(run({{"head", "-c", "1000000", "/dev/zero"}}, kAmple).out.size(), 1'000'000U);
}

TEST(Process, KeepsOnlyTheEndOfAFlood) {
  const Result result =
      run({.arguments = {"sh", "-c", "yes | head -c 5000000 | tee /dev/stderr; echo last >&2"},
           .output_limit = 1 << 20},
          kAmple);
  EXPECT_LE(result.err.size(), 1U << 20);
  EXPECT_TRUE(result.err.ends_with("last\n"));
  EXPECT_LE(result.out.size(), 1U << 20);
  EXPECT_TRUE(result.out_cut);
}

TEST(Process, TellsASignalFromATimeLimit) {
  const Result killed = run({{"sh", "-c", "kill -9 $$"}}, kAmple);
  EXPECT_EQ(killed.end, Result::End::signalled);
  EXPECT_EQ(killed.code, SIGKILL);
  EXPECT_EQ(run({{"sleep", "600"}}, Seconds(0.05)).end, Result::End::timed_out);
}

TEST(Process, ThrowsIfItCannotStart) {
  EXPECT_THROW(run({{"no-such-program-anywhere"}}, kAmple), std::system_error);
  EXPECT_THROW(run({{"sh"}, {}, "/no/such/folder"}, kAmple), std::system_error);
}

TEST(Process, ExchangesLines) {
  Child child({{"sh", "-c", R"(read line <&3; echo "got $line" >&3)"}});
  child.send_line("this");
  EXPECT_EQ(child.receive_line(kAmple), "got this");
  EXPECT_EQ(child.receive_line(kAmple), std::nullopt);
  EXPECT_TRUE(child.finish(kAmple).ok());
}

TEST(Process, TemporaryFolderIsPrivateAndGoesAway) {
  fs::path path;
  {
    const TemporaryFolder folder;
    path = folder.path();
    std::ofstream(path / "file") << "text";
    EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
  }
  EXPECT_FALSE(exists(path));
}

}  // namespace
}  // namespace qkern::process
