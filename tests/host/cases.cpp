// Usage: PROGRAM CASE. Each case has a process to itself, and exits with 0 if it passes.
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include <qkern/base/float_mode.hpp>
#include <qkern/qkern.hpp>

#include "host/rendezvous.hpp"

namespace qkern::test {
namespace {

constexpr std::size_t kWidth = 1024, kRows = 64, kValues = kRows * kWidth;

const Weights& halves() {
  static const Weights weights = Weights::from_f32<Format::q4_0>(std::vector(kWidth * kWidth, 0.5f),
                                                                 kWidth, kWidth, {.threads = 1});
  return weights;
}

void multiply(int threads, std::span<float> out, float value = 1) {
  matmul(halves(), std::vector(kValues, value), kRows, out, {}, {.threads = threads});
}

std::vector<float> product(int threads, float value = 1) {
  std::vector<float> out(kValues);
  multiply(threads, out, value);
  return out;
}

// Empty unless two threads wrote it.
std::vector<float> shared_product(float value = 1) {
  std::vector<float> result;
  const bool was_shared = two_threads_touch(kValues, [&](std::span<float> out) {
    multiply(2, out, value);
    result.assign(out.begin(), out.end());
  });
  return was_shared ? result : std::vector<float>();
}

std::vector<pid_t> thread_ids() {
  std::vector<pid_t> ids;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    ids.push_back(std::stoi(task.path().filename()));
  }
  return ids;
}

cpu_set_t affinity_of(pid_t thread) {
  cpu_set_t cpus{};
  sched_getaffinity(thread, sizeof cpus, &cpus);
  return cpus;
}

cpu_set_t pin_this_thread() {
  cpu_set_t one{};
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  sched_setaffinity(0, sizeof one, &one);
  return one;
}

bool has_affinity(pid_t thread, const cpu_set_t& expected) {
  const cpu_set_t cpus = affinity_of(thread);
  return CPU_EQUAL(&cpus, &expected);
}

bool pinned_thread_stays_pinned() {
  product(0);
  bool stayed = true;
  for (const int threads : {0, 2}) {
    std::thread([&] {
      const cpu_set_t one = pin_this_thread();
      product(threads);
      stayed = stayed && max_threads() == 1 && has_affinity(0, one);
    }).join();
  }
  return stayed;
}

bool helpers_follow_the_affinity() {
  const auto all_follow = [](const cpu_set_t& cpus) {
    sched_setaffinity(0, sizeof cpus, &cpus);
    usleep(20'000);
    product(2);
    const std::vector<pid_t> ids = thread_ids();
    return ids.size() > 1 &&
           std::ranges::all_of(ids, [&](pid_t id) { return has_affinity(id, cpus); });
  };
  const cpu_set_t all = affinity_of(0);
  const cpu_set_t one = pin_this_thread();
  return all_follow(one) && all_follow(all) && all_follow(one);
}

bool helpers_follow_the_float_mode() {
#if defined(__x86_64__)
  constexpr std::uint64_t kFlushing = 0x8040;
#else
  constexpr std::uint64_t kFlushing = 1 << 24;
#endif
  const std::uint64_t usual = detail::float_mode();
  std::vector<std::vector<float>> results;
  for (const std::uint64_t mode : {usual | kFlushing, usual, usual | kFlushing}) {
    detail::set_float_mode(mode);
    const std::vector<float> shared = shared_product(1e-40f), alone = product(1, 1e-40f);
    detail::set_float_mode(usual);
    if (shared != alone) return false;
    results.push_back(alone);
  }
  return results[0] != results[1];
}

// `exit` also frees the static weights.
bool exit_during_a_product() {
  for (unsigned trial = 0; trial < 10; ++trial) {
    const pid_t child = fork();
    if (child == 0) {
      static const std::vector a(kValues, 1.0f);
      static std::vector out = product(2);
      std::signal(SIGALRM, [](int) { std::exit(0); });  // NOLINT(bugprone-signal-handler)
      for (ualarm(5000 + 137 * trial, 0);;) matmul(halves(), a, kRows, out, {}, {.threads = 2});
    }
    int status = -1;
    if (waitpid(child, &status, 0) != child || status != 0) return false;
  }
  return true;
}

bool main_ends_first() {
  product(2);
  pthread_exit(nullptr);
}

bool first_call_as_a_thread_ends() {
  product(1);
  pthread_key_t key{};
  pthread_key_create(&key, [](void* out) { *static_cast<std::vector<float>*>(out) = product(2); });
  std::vector<float> out;
  std::thread([&] { pthread_setspecific(key, &out); }).join();
  for (int waits = 0; thread_ids().size() > 1 && waits < 5000; ++waits) usleep(1000);
  return thread_ids().size() == 1 && out == product(1);
}

bool signals_stay_as_they_were() {
  product(2);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  if (sigismember(&blocked, SIGTERM) != 0) return false;
  // If the helper took it, it would end the process.
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  kill(getpid(), SIGTERM);
  int received = 0;
  return !shared_product().empty() && sigwait(&blocked, &received) == 0;
}

std::map<std::string, std::string> stand_in_files;

bool quota_limits_the_threads() {
  stand_in_files = {{"/proc/self/cgroup", "0::/\n"}, {"/sys/fs/cgroup/cpu.max", "100000 100000\n"}};
  product(0);
  return max_threads() == 1 && thread_ids().size() == 1;
}

bool sleeping_helpers_wake() {
  product(2);
  usleep(100'000);
  return shared_product() == product(1);
}

bool activations_are_quantized_together() {
  std::vector<float> out(kValues);
  return two_threads_touch(kValues, [&](std::span<float> a) {
    matmul(halves(), a, kRows, out, {}, {.threads = 2, .activations = Activations::int8});
  });
}

bool forked_child_has_helpers() {
  const std::vector<float> expected = product(2);
  const pid_t child = fork();
  if (child == 0) _exit(shared_product() == expected && product(0) == expected ? 0 : 1);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0 && shared_product() == expected;
}

#define QKERN_CASE(name) \
  { #name, name }
const std::map<std::string_view, bool (*)()> kCases{QKERN_CASE(pinned_thread_stays_pinned),
                                                    QKERN_CASE(helpers_follow_the_affinity),
                                                    QKERN_CASE(helpers_follow_the_float_mode),
                                                    QKERN_CASE(exit_during_a_product),
                                                    QKERN_CASE(main_ends_first),
                                                    QKERN_CASE(first_call_as_a_thread_ends),
                                                    QKERN_CASE(signals_stay_as_they_were),
                                                    QKERN_CASE(quota_limits_the_threads),
                                                    QKERN_CASE(sleeping_helpers_wake),
                                                    QKERN_CASE(activations_are_quantized_together),
                                                    QKERN_CASE(forked_child_has_helpers)};

}  // namespace
}  // namespace qkern::test

// glibc never frees its own 32-byte record of a thread_local that is first used as a thread ends.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:__cxa_thread_atexit_impl";
}

extern "C" std::FILE* __real_fopen(const char* path, const char* mode);
extern "C" std::FILE* __wrap_fopen(const char* path, const char* mode) {
  const auto file = qkern::test::stand_in_files.find(path);
  if (file == qkern::test::stand_in_files.end()) return __real_fopen(path, mode);
  return fmemopen(file->second.data(), file->second.size(), mode);
}

// NOLINTNEXTLINE(bugprone-exception-escape): catching everything would break pthread_exit
int main(int argc, char** argv) {
  return argc == 2 && qkern::test::kCases.at(argv[1])() ? EXIT_SUCCESS : EXIT_FAILURE;
}
