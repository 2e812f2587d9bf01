#include "harness/resident.hpp"

#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <sstream>
#include <string>

namespace qkern::bench {
namespace {

constexpr int kSocket = 3;

bool send_line(const std::string& line) {
  return dprintf(kSocket, "%s\n", line.c_str()) >= 0;
}

// The caller waits for each reply, so at most one request is ever in flight.
std::optional<std::string> receive_line() {
  std::string line;
  std::array<char, 1024> buffer{};
  while (line.empty() || line.back() != '\n') {
    const ssize_t count = read(kSocket, buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return std::nullopt;
    line.append(buffer.data(), static_cast<std::size_t>(count));
  }
  line.pop_back();
  return line;
}

double seconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

long times_blocked() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

// A refusal is ignored: without pinning the times are noisier, but still right.
void pin_to(int cpu, cpu_set_t allowed) {
  if (cpu >= 0) {
    CPU_ZERO(&allowed);
    CPU_SET(static_cast<std::size_t>(cpu), &allowed);
  }
  sched_setaffinity(0, sizeof allowed, &allowed);
}

std::string run_benchmark(const std::string& pattern) {
  std::ostringstream report;
  std::ostringstream complaints;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&report);
  reporter.SetErrorStream(&complaints);

  const long blocked_before = times_blocked();
  const double process_before = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
  const double thread_before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  benchmark::RunSpecifiedBenchmarks(&reporter, pattern);
  const double this_thread = seconds_on(CLOCK_THREAD_CPUTIME_ID) - thread_before;
  const double all_threads = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - process_before;

  const char* manner = all_threads > 1.1 * this_thread    ? "threaded "
                       : times_blocked() > blocked_before ? "waited "
                                                          : "serial ";
  std::string reply = manner + report.str();
  std::replace(reply.begin(), reply.end(), '\n', ' ');
  return reply;
}

}  // namespace

bool resident_requested() {
  const char* version = std::getenv(kResidentVariable);
  return version != nullptr && *version != '\0';
}

int serve_resident() {
  if (fcntl(kSocket, F_SETFD, FD_CLOEXEC) != 0 ||
      !send_line(std::string(kResidentGreeting) + ' ' + std::to_string(kResidentVersion))) {
    std::fprintf(stderr, "%s is set, but only qkern-compare should set it\n", kResidentVariable);
    return 2;
  }
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);

  while (const std::optional<std::string> line = receive_line()) {
    std::istringstream request(*line);
    std::string verb;
    std::string pattern;
    int cpu = -1;
    const bool understood =
        request >> verb >> cpu && verb == "run" && std::getline(request.ignore(1), pattern);
    if (understood) pin_to(cpu, allowed);
    if (!send_line(understood ? run_benchmark(pattern) : "unknown")) break;
  }
  return 0;
}

}  // namespace qkern::bench
