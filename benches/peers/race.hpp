// Adds versus/ rows whose workloads carry paired ratios.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/group.hpp"
#include "peers/entrant.hpp"
#include "workloads/roofline.hpp"

namespace qkern::bench::versus {

using MakeEntrant = std::function<std::shared_ptr<Entrant>()>;

/// One of qkern's lanes, which a row is paired with even if the filter leaves its own row out.
struct Baseline {
  std::string counter;
  std::string lane;
  MakeEntrant make;
};

struct Entry {
  RowName name;
  Work work;
  std::size_t held_bytes;
  Multiplier multiplier;
  MakeEntrant make;
  std::vector<Baseline> baselines{};
  Counters counters{};
  /// Whether every byte of `work` comes from memory. qkern's lanes then race a plain read of it.
  bool streams = name.mode.cold;
};

/// How long a lane and qkern alternate, if they have had their fewest rounds by then.
Seconds& race_time();

void add_entry(Registry& registry, const Entry& entry);

/// Whether the filter selects the row, with or without its clock's suffix.
bool is_selected(const Registry& registry, const RowName& row);

/// What the lanes of one subject, mode and shape share. It goes when the next contest begins.
std::shared_ptr<void>& contest_slot(const RowName& row, const std::string& key);

template <class Build>
auto shared_in_contest(const RowName& row, const std::string& key, Build build) {
  using Value = typename decltype(build())::element_type;
  if (!contest_slot(row, key)) {
    std::shared_ptr<Value> value = build();
    contest_slot(row, key) = std::move(value);
  }
  return std::static_pointer_cast<Value>(contest_slot(row, key));
}

/// Rows that cannot run, gathered so that each cause is told once.
class Absences {
 public:
  void add(const std::string& what, const std::string& reason, const RowName& row);
  /// Warns only of those that the filter asks for.
  void report(Registry& registry) const;

 private:
  struct Absence {
    std::string reason;
    std::vector<RowName> rows;
  };
  std::map<std::string, Absence> absences_;
};

/// The modes of --threads or else one thread, hot and cold, and all threads, hot.
std::vector<Mode> modes();

/// Whether this cold row exists. If it was asked for and cannot, `absences` hears why.
bool can_run_cold(const RowName& row, std::size_t weight_bytes, bool users_shape,
                  Absences& absences);

}  // namespace qkern::bench::versus
