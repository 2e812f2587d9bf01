#include "harness/perf_counters.hpp"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>

namespace qkern::bench {

PerfCounters::Event::Event(unsigned hardware_event) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_HARDWARE;
  attributes.config = hardware_event;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.inherit = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  descriptor_ =
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
  if (descriptor_ >= 0) return;
  const int error = errno;
  const std::string cause = error == EACCES || error == EPERM
                                ? "access is denied; see kernel.perf_event_paranoid"
                                : "this machine exposes none";
  throw std::runtime_error(cause + " (perf_event_open: " + std::strerror(error) + ")");
}

PerfCounters::Event::~Event() {
  close(descriptor_);
}

double PerfCounters::Event::read() const {
  struct {
    std::uint64_t count, time_enabled, time_running;
  } record{};
  if (::read(descriptor_, &record, sizeof record) != sizeof record || record.time_running == 0) {
    return 0;
  }
  // When events outnumber the hardware's counters they take turns, and the count is scaled up.
  return static_cast<double>(record.count) * static_cast<double>(record.time_enabled) /
         static_cast<double>(record.time_running);
}

PerfCounters::PerfCounters()
    : cycles_(PERF_COUNT_HW_CPU_CYCLES), instructions_(PERF_COUNT_HW_INSTRUCTIONS) {
  // Some hypervisors accept the events and then count nothing.
  const Reading first = read();
  if (first.cycles == 0 || first.instructions == 0) throw std::runtime_error("they do not count");
}

}  // namespace qkern::bench
