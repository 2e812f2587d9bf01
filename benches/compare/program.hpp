// A Google Benchmark program that times one row at a time.
#pragma once

#include <array>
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
  bool is_cpu_time = false;   // so other processes' turns on its core do not count
  bool preempted = false;     // other processes had the CPU for nearly all of it
  process::Seconds timing{};  // spent in the timed loop, which the suite's own settings may stretch
};

// A brief reading takes a millisecond or less. A plain one is as long as the suite would make it.
enum class Length { brief, plain };

// What the alternation needs of each side.
class Subject {
 public:
  static constexpr int kAnyCpu = -1;

  virtual ~Subject() = default;
  virtual const std::vector<std::string>& names() const = 0;
  virtual const Context& context() const = 0;  // known after the first reading
  virtual bool is_resident() const = 0;
  // A crash or a hang gives a failed row; the next reading starts the program again.
  virtual Reading measure(const std::string& name, int cpu, Length length = Length::brief) = 0;
  // Sets a plain reading going. The next call must be the measure() that collects it.
  virtual void begin_plain(const std::string& /*name*/, int /*cpu*/) {}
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
  Reading measure(const std::string& name, int cpu, Length length = Length::brief) override;
  void begin_plain(const std::string& name, int cpu) override;
  std::vector<Reading> measure_together(const std::vector<std::string>& names) override;
  void end_launch() override { children_ = {}; }

  // Adds those of the other's rows that this program has too, but does not run by default.
  void adopt_rows_of(const Program& other);

  // Launches it for every reading, to treat it exactly like a program that cannot stay resident.
  void forgo_residence() { resident_ = false; }

 private:
  process::Command command(const std::string& filter, std::vector<std::string> flags,
                           bool resident) const;
  std::vector<std::string> list(const std::string& filter);
  bool offers_residence() const;
  struct Reply {
    std::string report;
    bool threaded = false;
    bool only_computed = false;  // on one thread that never blocked
  };
  void ask(const std::string& pattern, int cpu, Length length);
  Reply await(Length length);
  std::vector<Reading> readings_of(Reply reply);
  Reading measure_once(const std::string& name, int cpu, Length length);

  std::string path_;
  ProgramOptions options_;
  process::TemporaryFolder scratch_{"qkern-compare"};
  std::vector<std::string> names_;
  std::set<std::string> repeated_names_;
  Context context_;
  bool resident_ = false;
  // One for each Length, since a program takes that from its command line.
  std::array<std::unique_ptr<process::Child>, 2> children_;
  bool is_asked_ = false;
};

}  // namespace qkern::compare
