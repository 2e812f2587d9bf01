#include "race/entrant.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <stdexcept>
#include <thread>
#include <utility>

#include "race/fairness.hpp"
#include "race/plugin.hpp"

namespace qkern::bench::versus {
namespace {

using namespace std::chrono_literals;

// The thread's CPU time leaves out other processes' turns. It is no measure of a kernel that sleeps
// or shares its work out, and then the wall's time counts.
class Stopwatch {
 public:
  [[nodiscard]] Seconds elapsed(Mode mode) const {
    const Seconds wall = std::chrono::steady_clock::now() - wall_;
    const Seconds cpu = thread_time() - cpu_;
    return mode.threads == 1 && waits() == waits_ && cpu.count() > 0 ? cpu : wall;
  }

  // Whether this thread slept while others did much of the work.
  [[nodiscard]] bool handed_work_over() const {
    const Seconds own = thread_time() - cpu_;
    return waits() != waits_ && time_on(CLOCK_PROCESS_CPUTIME_ID) - all_cpu_ > 1.5 * own;
  }

 private:
  static Seconds thread_time() { return time_on(CLOCK_THREAD_CPUTIME_ID); }

  static Seconds time_on(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
  }

  static long waits() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  }

  long waits_ = waits();
  Seconds cpu_ = thread_time();
  Seconds all_cpu_ = time_on(CLOCK_PROCESS_CPUTIME_ID);
  std::chrono::steady_clock::time_point wall_ = std::chrono::steady_clock::now();
};

// Thread pools spin for a while after their work, and would take a core from the next lane.
void wait_for_idle_threads() {
  constexpr std::clock_t kAsleep = CLOCKS_PER_SEC / 2000;
  for (int attempt = 0; attempt < 50; ++attempt) {
    const std::clock_t before = std::clock();
    // Longer than a scheduler tick, which is when another thread's time is accounted.
    std::this_thread::sleep_for(5ms);
    if (std::clock() - before < kAsleep) return;
  }
}

}  // namespace

Entrant::Entrant(Mode mode) : mode_(mode), pages_(equal_pages()) {
  if (mode.threads != 1) require_sound_threads();
}

void Entrant::settle() {
  static bool pools_may_spin = true;
  if (mode_.threads != 1) require_sound_threads();
  if (std::exchange(pools_may_spin, mode_.threads != 1)) wait_for_idle_threads();
  is_settled_ = true;
  // A long product loads its weights, and wakes its threads, at no real cost.
  if (pace_ > 10ms) return;
  const Seconds warm_up = mode_.threads != 1 ? 2ms : mode_.is_cold() ? 0ms : 200us;
  const auto start = std::chrono::steady_clock::now();
  for (int passes = 0; passes < 2 || std::chrono::steady_clock::now() - start < warm_up; ++passes) {
    step();
  }
}

void Entrant::time(std::size_t steps) {
  const Stopwatch watch;
  for (std::size_t left = steps; left > 0; --left) step();
  pace_ = std::max<Seconds>(watch.elapsed(mode_) / static_cast<double>(steps), 1ns);
  // A one-thread row reports this thread's CPU time, which would leave that work out. Until a
  // lane has settled, the other threads may be another lane's.
  if (std::exchange(is_settled_, false) && mode_.threads == 1 && watch.handed_work_over()) {
    throw std::runtime_error(
        "the kernel was given one thread, but waits while another does its work");
  }
}

double Entrant::take_reading() {
  settle();
  time(static_cast<std::size_t>((mode_.threads == 1 ? 1ms : 3ms) / pace_) + 1);
  return pace_.count() * 1e9;
}

}  // namespace qkern::bench::versus
