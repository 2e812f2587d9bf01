// The kernel's cycle and instruction counters.
#pragma once

namespace qkern::bench {

/// Counts user-space work on this thread and on every thread that it starts from now on.
class PerfCounters {
 public:
  struct Reading {
    double cycles = 0;
    double instructions = 0;
  };

  /// Throws std::runtime_error, with the reason, where the counters are denied or absent.
  PerfCounters();

  [[nodiscard]] Reading read() const { return {cycles_.read(), instructions_.read()}; }

 private:
  class Event {
   public:
    explicit Event(unsigned hardware_event);
    ~Event();
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;

    [[nodiscard]] double read() const;

   private:
    int descriptor_;
  };

  Event cycles_;
  Event instructions_;
};

}  // namespace qkern::bench
