// Runs the suite on each tier that the CPU supports, then says how each tier was covered.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

std::vector<Isa> supported_tiers() {
  std::vector<Isa> tiers;
  for (const Isa isa : all_isas) {
    if (library::isa_supported(isa)) tiers.push_back(isa);
  }
  return tiers;
}

std::string tier_name(const testing::TestParamInfo<Isa>& info) {
  return std::string(isa_name(info.param));
}

INSTANTIATE_TEST_SUITE_P(, Tier, testing::ValuesIn(supported_tiers()), tier_name);
INSTANTIATE_TEST_SUITE_P(, LargeTier, testing::ValuesIn(supported_tiers()), tier_name);

int tests_run_on(Isa isa) {
  const std::string suffix = std::string("/").append(isa_name(isa));
  const testing::UnitTest& program = *testing::UnitTest::GetInstance();
  int count = 0;
  for (int s = 0; s < program.total_test_suite_count(); ++s) {
    const testing::TestSuite& suite = *program.GetTestSuite(s);
    for (int t = 0; t < suite.total_test_count(); ++t) {
      const testing::TestInfo& test = *suite.GetTestInfo(t);
      if (test.should_run() && std::string_view(test.name()).ends_with(suffix)) ++count;
    }
  }
  return count;
}

// A program cannot tell that it is being emulated, so whoever starts the emulator names it.
std::string coverage_of(Isa isa) {
  if (!library::isa_built_in(isa)) return "not run (for another architecture)";
  if (!library::isa_supported(isa)) return "not run (this CPU lacks it)";
  const int count = tests_run_on(isa);
  if (count == 0) return "not run (filtered out)";

  const char* emulator =
      library::uses_emulated_instructions(isa) ? "SIMDe" : std::getenv("QKERN_TEST_EMULATOR");
  const std::string tests = std::to_string(count) + " tests";
  return emulator ? "emulated (" + tests + ", " + emulator + ")" : "native (" + tests + ")";
}

void report_tiers() {
  for (const Isa isa : all_isas) {
    std::printf("tier %-13s %s\n", std::string(isa_name(isa)).c_str(), coverage_of(isa).c_str());
  }
}

}  // namespace
}  // namespace qkern::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  if (GTEST_FLAG_GET(list_tests)) return status;
  qkern::test::report_tiers();
  if (testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
    std::fputs("no test matches the filter\n", stderr);
    return EXIT_FAILURE;
  }
  return status;
}
