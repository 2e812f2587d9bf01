// A Google Benchmark program that times one row at a time.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "runs/run.hpp"
#include "support/process.hpp"

namespace qkern::compare {

struct Reading {
  Row row;
  bool threaded = false;
  bool preempted = false;     // other processes had the CPU for nearly all of it
  process::Seconds timing{};  // spent in the timed loop, which the suite's own settings may stretch
};

// What the alternation needs of each side.
class Subject {
 public:
  static constexpr int kAnyCpu = -1;

  virtual ~Subject() = default;
  virtual const std::vector<std::string>& names() const = 0;
  virtual const Context& context() const = 0;  // known after the first reading
  virtual bool is_resident() const = 0;
  // A crash or a hang gives a failed row; the next reading starts the program again.
  virtual Reading measure(const std::string& name, int cpu) = 0;
  // A reading of each row, unpinned. It may cost less than taking them one by one.
  virtual std::vector<Reading> measure_together(const std::vector<std::string>& names);
  virtual void end_launch() = 0;
};

struct ProgramOptions {
  std::string filter{};  // empty: the program's own default
  process::Seconds timeout{30};
  TimeKind time = TimeKind::real;
  std::vector<std::string> arguments{};  // the user's, for every launch
  // qkern chooses it by timing, so the first that any launch reports is pinned for all later ones,
  // of every program that was given these options or a copy of them.
  std::shared_ptr<std::string> read_order = std::make_shared<std::string>();
};

class Program final : public Subject {
 public:
  // Lists the program's rows. Throws InputError if it cannot.
  Program(const std::string& path, ProgramOptions options);

  const std::vector<std::string>& names() const override { return names_; }
  const Context& context() const override { return context_; }
  bool is_resident() const override { return resident_; }
  Reading measure(const std::string& name, int cpu) override;
  std::vector<Reading> measure_together(const std::vector<std::string>& names) override;
  void end_launch() override { child_.reset(); }

  // Launches it for every reading, to treat it exactly like a program that cannot stay resident.
  void forgo_residence() { resident_ = false; }

 private:
  process::Command command(const std::string& filter, std::vector<std::string> flags,
                           bool resident) const;
  void list();
  bool offers_residence() const;
  struct Reply {
    std::string report;
    bool threaded = false;
    bool only_computed = false;  // on one thread that never blocked
  };
  Reply ask_resident(const std::string& pattern, int cpu);
  Reply launch_once(const std::string& pattern) const;
  std::vector<Reading> readings_of(Reply reply);
  Reading measure_once(const std::string& name, int cpu);

  std::string path_;
  ProgramOptions options_;
  process::TemporaryFolder scratch_{"qkern-compare"};
  std::vector<std::string> names_;
  std::set<std::string> repeated_names_;
  Context context_;
  bool resident_ = false;
  std::unique_ptr<process::Child> child_;
};

}  // namespace qkern::compare
