#include "groups/versus/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <set>

#include <qkern/threads.hpp>

#include "groups/versus/absences.hpp"
#include "groups/versus/contests.hpp"
#include "harness/host.hpp"
#include "race/race.hpp"
#include "support/race_names.hpp"
#include "support/text.hpp"
#include "workloads/model_file.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench::versus {
namespace {

struct Rival {
  Lane lane;
  const Peer* peer;  // Null for one of the user's.
  std::set<std::string> accepted_subjects{};
  std::vector<RowName> declined{};
  std::vector<std::pair<RowName, std::size_t>> too_shallow{};  // with the depth of a block
};

std::vector<Mode> modes() {
  std::vector<Mode> all;
  for (const int threads : threads_or({1}))
    all.insert(all.end(), {{threads}, {threads, Cache::cold}});
  if (user_threads().empty() && max_threads() > 1) all.push_back({Mode::kAllThreads});
  return all;
}

bool takes(const Lane& lane, const std::string& subject) {
  if (lane.subjects.empty()) return is_format(subject) || subject == kWholeModel;
  return std::ranges::count(lane.subjects, subject) > 0;
}

Entry entry_of(const Lane& lane, const Contest& contest) {
  Entry entry{lane, contest.products};
  for (Product& product : entry.products) {
    if (lane.own_weights && product.matrix.row_bytes != 0)
      product.matrix = lane.own_weights(product.matrix);
  }
  return entry;
}

// Asks about each distinct product. Throws if the kernel crashes.
bool accepts(const Entry& entry, Mode mode) {
  std::set<std::pair<std::string, Shape>> asked;
  return std::ranges::all_of(entry.products, [&](const Product& product) {
    return !asked.emplace(product.matrix.format, product.shape()).second ||
           entry.lane.kernel->accepts(product, thread_count(mode));
  });
}

// Weights that fit L1 would take tens of thousands of copies, and no model has them. Past a few
// dozen rows the multiplier is the limit, wherever the weights lie.
bool can_be_cold(const Contest& contest) {
  const Product& product = contest.products.front();
  return (product.matrix.bytes() >= 64 * 1024 || product.matrix.row_bytes == 0) &&
         product.m <= (contest.users_shape ? 32 : 1);
}

// Says which of a model's rows --formats cannot have, or leaves out.
void explain_model_formats(Registry& registry, std::span<const Format> formats) {
  if (user_model() == nullptr || formats.empty()) return;
  const auto& kinds = user_model()->plan().kinds();
  for (const Format format : formats) {
    if (!user_shapes().empty() || std::ranges::count(kinds, format, &MatrixKind::format) > 0)
      continue;
    registry.unavailable(fmt::format("versus/{}", format_name(format)),
                         "the model has no matrix in this format");
  }
  const auto is_named = [&](const MatrixKind& kind) {
    return std::ranges::count(formats, kind.format) > 0;
  };
  if (std::ranges::all_of(kinds, is_named)) return;
  registry.unavailable("versus/products", "--formats leaves out some of the model's formats");
}

class RaceRows {
 public:
  RaceRows(Registry& registry, const Request& request) : registry_(registry), request_(request) {}

  void enter(const Peer& peer) {
    for (const Lane& lane : peer.lanes) rivals_.push_back({lane, &peer});
  }

  // Two builds of one library have the same names, and racing those is half the point.
  void enter(const Plugin& plugin) {
    for (const std::shared_ptr<PluginKernel>& kernel : plugin.kernels) {
      const std::string given = kernel->name;
      const auto has_name = [&](const Rival& rival) { return rival.lane.name == kernel->name; };
      for (int n = 2; is_ours({.lane = kernel->name}) || std::ranges::any_of(rivals_, has_name);
           ++n) {
        kernel->name = fmt::format("{}_{}", given, n);
      }
      rivals_.push_back({{.name = kernel->name, .kernel = kernel}, nullptr});
      if (kernel->name == given) continue;
      std::cerr << fmt::format("{}: the name '{}' is taken, so this lane is '{}'\n",
                               escape_controls(plugin.path.string()), given, kernel->name);
    }
  }

  void add(const Contest& contest) {
    const bool whole_model = contest.name.subject == kWholeModel;
    for (const Mode mode : modes()) {
      if (mode.is_cold() && (whole_model || contest.name.subject == kNorm)) continue;
      if (mode.is_cold() && !contest.users_shape && !can_be_cold(contest)) continue;
      RowName name = contest.name;
      name.mode = {mode.threads, whole_model ? Cache::unsaid : mode.cache};
      add(contest, name);
    }
  }

  // A lane that takes no product of some format is not expected to, unless that format was named.
  void explain_missing_rows() {
    const bool users_have_no_row = std::ranges::none_of(rivals_, [](const Rival& rival) {
      return rival.peer == nullptr && !rival.accepted_subjects.empty();
    });
    for (const Rival& rival : rivals_) {
      const auto was_expected = [&](const RowName& row) {
        return rival.accepted_subjects.contains(row.subject) ||
               (rival.peer == nullptr && (users_have_no_row || !request_.named_formats.empty() ||
                                          row.subject == kWholeModel));
      };
      for (const RowName& row : rival.declined) {
        if (!was_expected(row)) continue;
        absences_.add(fmt::format("{}/{}_{}", row.subject, row.lane,
                                  Mode{row.mode.threads, Cache::unsaid}.name()),
                      "the kernel declines", row);
      }
      for (const auto& [row, depth] : rival.too_shallow) {
        if (was_expected(row) || rival.peer != nullptr) tell_depth(row, depth);
      }
    }
    absences_.report(registry_);
  }

  void require_some_problem(const Plugin& plugin) const {
    bool offered = false;
    for (const Rival& rival : rivals_) {
      if (std::ranges::count(plugin.kernels, rival.lane.kernel) == 0) continue;
      if (!rival.accepted_subjects.empty()) return;
      offered |= !rival.declined.empty() || !rival.too_shallow.empty();
    }
    if (!offered) return;
    throw UsageError(escape_controls(plugin.path.string()) +
                     ": accepts no problem of the formats, shapes and threads that were asked for");
  }

 private:
  void add(const Contest& contest, const RowName& name) {
    std::vector<Entry> entries;
    bool rival_selected = false;
    for (Rival& rival : rivals_) {
      if (!is_wanted(rival.lane, name)) continue;
      rival_selected = true;
      if (auto entry = offer(rival, contest, name.in_lane(rival.lane.name)))
        entries.push_back(std::move(*entry));
    }
    // With a plug-in, or with every format at once, qkern has rows only where a rival does.
    const bool runs_alone = !rival_selected ||
                            !(is_format(name.subject) || name.subject == kWholeModel) ||
                            (request_.libraries.empty() &&
                             (!request_.named_formats.empty() || user_model() != nullptr));
    const auto is_own_wanted = [&](const Lane& lane) { return is_wanted(lane, name); };
    if (entries.empty() && !(runs_alone && std::ranges::any_of(ours_.lanes, is_own_wanted))) return;

    std::vector<Entry> baselines;
    for (const Lane& lane : ours_.lanes) {
      if (!takes(lane, name.subject)) continue;
      const Entry entry = entry_of(lane, contest);
      const Matrix& matrix = entry.products.front().matrix;
      if (matrix.row_bytes == 0) tell_depth(name.in_lane(lane.name), matrix.block_depth);
      if (matrix.row_bytes == 0 || !accepts(entry, name.mode)) continue;
      if (is_own_wanted(lane)) add_row(contest, name, entry, baselines);
      baselines.push_back(entry);
    }
    for (const Entry& entry : entries) add_row(contest, name, entry, baselines);
  }

  [[nodiscard]] bool is_wanted(const Lane& lane, const RowName& name) const {
    if (!takes(lane, name.subject)) return false;
    const RowName row = name.in_lane(lane.name);
    return is_selected(registry_, row) &&
           (!request_.key_rows_only || is_key_row(row, isa_name(default_isa())));
  }

  std::optional<Entry> offer(Rival& rival, const Contest& contest, const RowName& row) {
    if (!rival.lane.kernel) {
      const Peer& peer = *rival.peer;
      absences_.add(
          peer.absence.empty() ? "*/" + row.lane : peer.name,
          (peer.absence.empty() ? "this version is too old" : peer.absence) + "; " + peer.remedy,
          row);
      return std::nullopt;
    }
    Entry entry = entry_of(rival.lane, contest);
    if (const Matrix& matrix = entry.products.front().matrix; matrix.row_bytes == 0) {
      rival.too_shallow.emplace_back(row, matrix.block_depth);
      return std::nullopt;
    }
    try {
      if (!accepts(entry, row.mode)) {
        rival.declined.push_back(row);
        return std::nullopt;
      }
    } catch (const std::runtime_error& crash) {
      entry.failure = crash.what();
    }
    rival.accepted_subjects.insert(row.subject);
    return entry;
  }

  void add_row(const Contest& contest, const RowName& name, const Entry& entry,
               const std::vector<Entry>& baselines) {
    const RowName row = name.in_lane(entry.lane.name);
    // qkern's lane and one rival's are alive together, each with the file's bytes and its own form.
    const double needed =
        row.subject == kWholeModel ? 4 * static_cast<double>(user_model()->packed_bytes()) : 0;
    if (needed > 0 && needed > static_cast<double>(available_memory())) {
      absences_.add(kWholeModel, fmt::format("two lanes need {:.3g} GB of memory", needed * 1e-9),
                    row);
    } else if (row.subject == kNorm && contest.users_shape) {
      absences_.add("layer_norm/*", "--shapes gives only products", row);
    } else if (row.mode.is_cold() && !can_be_cold(contest)) {
      absences_.add("*/*_cold", "it needs 64 KiB of weights or more and an M of 32 or less", row);
    } else {
      registry_.add(race_row(name, entry, baselines));
    }
  }

  void tell_depth(const RowName& row, std::size_t depth) {
    absences_.add(row.subject + "/*", fmt::format("it needs K to be a multiple of {}", depth), row);
  }

  Registry& registry_;
  const Request& request_;
  Absences absences_;
  Peer ours_ = our_library();
  std::vector<Rival> rivals_;
};

}  // namespace

void Request::add_formats(const std::string& list) {
  for (const std::string_view item : split(list, ',')) {
    const std::optional<Format> format = parse_format(item);
    if (!format) {
      std::string known;
      for (const Format each : all_formats) known += fmt::format(" {}", format_name(each));
      throw UsageError(fmt::format("--formats: unknown format '{}'; choose from{}",
                                   escape_controls(item), known));
    }
    if (std::ranges::count(named_formats, *format) == 0) named_formats.push_back(*format);
  }
}

std::span<const Format> Request::formats() const {
  return named_formats.empty() ? std::span<const Format>(all_formats) : named_formats;
}

std::vector<Plugin> add_race_rows(Registry& registry, const Request& request,
                                  std::span<const Peer> peers) {
  RaceRows rows(registry, request);
  for (const Peer& peer : peers) rows.enter(peer);
  std::vector<Plugin> plugins;
  for (const std::filesystem::path& library : request.libraries) {
    if (std::ranges::count(plugins, library, &Plugin::path) > 0) continue;
    rows.enter(plugins.emplace_back(Plugin::load(library)));
  }
  explain_model_formats(registry, request.named_formats);
  // int8, int4 and the norm know nothing of formats, models or plug-ins.
  if (!peers.empty() && request.named_formats.empty() && user_model() == nullptr) {
    for (const Contest& contest : class_contests()) rows.add(contest);
  }
  if (!request.key_rows_only) {
    for (const Contest& contest : format_contests(request.formats())) rows.add(contest);
  }
  rows.explain_missing_rows();
  for (const Plugin& plugin : plugins) rows.require_some_problem(plugin);
  return plugins;
}

}  // namespace qkern::bench::versus
