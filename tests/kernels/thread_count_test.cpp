// How many threads a call takes when it is left to choose.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <set>
#include <thread>

#include <qkern/base/system/cpus.hpp>
#include <qkern/engine/team.hpp>

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

std::set<std::string> thread_ids() {
  std::set<std::string> ids;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    ids.insert(task.path().filename());
  }
  return ids;
}

// Each calling thread has helpers of its own, which outlast the call.
bool starts_threads(Shape shape) {
  Random random(1);
  const Int8Problem problem = random_int8_problem(shape, random);
  bool started = false;
  std::thread([&] {
    const std::set<std::string> before = thread_ids();
    qgemm_unpacked(problem, {});
    const std::set<std::string> after = thread_ids();
    started = !std::includes(before.begin(), before.end(), after.begin(), after.end());
  }).join();
  return started;
}

TEST(ThreadCount, OnlyLargeProductsLeaveTheCallingThread) {
  EXPECT_FALSE(starts_threads({1, 256, 256}));
  EXPECT_FALSE(starts_threads({32, 32, 32}));
  EXPECT_EQ(starts_threads({256, 512, 512}), library::max_threads() > 1);
}

// A helper stalls for several times what the call has taken. Returns the threads then on offer.
size_t threads_after_a_stall(detail::Team& team) {
  const auto start = std::chrono::steady_clock::now();
  std::atomic<bool> helper_came = false;
  const auto task = [&](int thread) {
    if (thread == 0) return helper_came.wait(false);
    const auto taken = std::chrono::steady_clock::now() - start;
    helper_came = true;
    helper_came.notify_one();
    std::this_thread::sleep_for(4 * taken + std::chrono::milliseconds(100));
  };
  const auto call = [](const void* context, int thread) noexcept {
    (*static_cast<decltype(&task)>(context))(thread);
  };
  team.run(2, {call, &task});
  return team.useful_threads();
}

TEST(ThreadCount, IsLowerForAWhileAfterAHelperHeldACallUp) {
  std::thread([] {
    detail::Team& team = *detail::Team::of_this_thread();
    const size_t usual = team.useful_threads();
    if (usual == 1) GTEST_SKIP() << "there is only one thread";
    // The caller too can lose its core, and then has not waited for long.
    EXPECT_TRUE(threads_after_a_stall(team) == 1 || threads_after_a_stall(team) == 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(600));
    EXPECT_EQ(team.useful_threads(), usual);
  }).join();
}

// CTest runs this with and without OMP_NUM_THREADS.
TEST(ThreadCount, RespectsTheEnvironment) {
  const char* limit = std::getenv("OMP_NUM_THREADS");
  const int cpus = static_cast<int>(std::thread::hardware_concurrency());
  EXPECT_GE(library::max_threads(), 1);
  EXPECT_LE(library::max_threads(), limit ? std::min(cpus, std::stoi(limit)) : cpus);
}

TEST(ThreadCount, RespectsCpuAffinity) {
  std::thread([] {
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(static_cast<size_t>(sched_getcpu()), &one_cpu);
    ASSERT_EQ(sched_setaffinity(0, sizeof one_cpu, &one_cpu), 0);
    EXPECT_EQ(library::max_threads(), 1);
  }).join();
}

// Lays out a stand-in for the control group files and reads the quota from it.
int quota_given(const char* membership,
                std::initializer_list<std::pair<const char*, const char*>> files) {
  std::string folder = testing::TempDir() + "qkern-cgroup-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return -1;
  const std::filesystem::path root(folder);
  std::ofstream(root / "membership") << membership;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const int quota = detail::container_cpu_quota((root / "membership").c_str(), root.c_str());
  std::filesystem::remove_all(root);
  return quota;
}

TEST(ThreadCount, ReadsAContainersQuota) {
  EXPECT_EQ(quota_given("0::/\n", {}), 0);
  EXPECT_EQ(quota_given("0::/\n", {{"cpu.max", "max 100000\n"}}), 0);
  EXPECT_EQ(quota_given("0::/\n", {{"cpu.max", "350000 100000\n"}}), 3);
  EXPECT_EQ(quota_given("0::/\n", {{"cpu.max", "10000 100000\n"}}), 1);
  EXPECT_EQ(quota_given("0::/pod/app\n", {{"pod/cpu.max", "200000 100000\n"},
                                          {"pod/app/cpu.max", "800000 100000\n"}}),
            2);

  const char* version_1 = "5:cpuset:/other\n4:cpu,cpuacct:/docker/app\n";
  const std::pair period("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota_given(version_1, {{"cpu/cpu.cfs_quota_us", "400000\n"}, period}), 4);
  EXPECT_EQ(quota_given(version_1, {{"cpu/cpu.cfs_quota_us", "-1\n"}, period}), 0);
}

}  // namespace
}  // namespace qkern::test
