// One row of a comparison, and the ways to take its readings.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "compare/comparison.hpp"
#include "compare/program.hpp"
#include "support/alternation.hpp"

namespace qkern::compare {

class Trial {
 public:
  // Brief readings see only a benchmark's first few calls. They stand for the row only once a
  // plain run has agreed with them, and otherwise every reading is a plain run.
  enum class Readings { unconfirmed, confirmed, plain };

  Trial(Match match, Subject& old_program, Subject& new_program);

  // Adds a round, unless the row turns out not to be usable, or to be better measured with others.
  void measure(int cpu);
  // Adds a round to each, from launches that they share.
  static void measure_together(std::vector<Trial*> batch);
  // Takes a plain run a side, and holds the brief readings against them. A hurried first attempt
  // takes half as long, but fails more often on a noisy machine.
  void confirm(bool hurried);

  bool usable() const { return tracks_[0].usable() && tracks_[1].usable(); }
  bool can_share() const { return can_share_; }
  Readings readings() const { return readings_; }
  std::size_t rounds() const { return alternation_.rounds(); }
  std::size_t opening_side() const { return alternation_.opening_side(); }
  Ratio ratio(double alpha) const { return alternation_.ratio(alpha); }

  ComparedRow result(const Comparison& comparison, double alpha) const;

 private:
  struct Track {
    Subject* subject = nullptr;  // null if the row is missing on this side
    std::string name{};
    std::optional<Row> latest{};
    process::Seconds timing{};  // of the latest reading that was taken alone
    bool is_cpu_time = false;   // the latest reading

    bool usable() const { return latest && latest->measured(); }
    // Returns whether the reading used other threads.
    bool read(int cpu, Length length = Length::brief);
    bool warm_up_finds_threads();
  };

  process::Seconds timing() const { return std::max(tracks_[0].timing, tracks_[1].timing); }
  std::optional<double> latest_ns(std::size_t side) const;
  std::optional<std::array<double, 2>> take_plain_runs(bool at_once, int cpu);
  std::optional<std::array<double, 2>> take_paired_plain_runs();
  bool agrees_with(const std::array<double, 2>& plain_ns, double ratio_limit) const;
  void add_plain_round(const std::array<double, 2>& plain_ns);

  Match match_;
  std::array<Track, 2> tracks_{};   // old, new
  bench::Alternation alternation_;  // a round for each launch
  Readings readings_ = Readings::unconfirmed;
  std::vector<std::array<double, 2>> disagreeing_runs_;
  bool was_attempted_ = false;
  bool threaded_ = false;
  bool can_share_ = false;  // its first readings showed that it can share a launch with others
};

}  // namespace qkern::compare
