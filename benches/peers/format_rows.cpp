#include "peers/format_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <set>
#include <sstream>

#include "harness/host.hpp"
#include "peers/contests.hpp"
#include "peers/matrices.hpp"
#include "peers/plugins/adapter.hpp"
#include "peers/plugins/qkern_product.hpp"
#include "support/text.hpp"
#include "workloads/format_rows.hpp"
#include "workloads/model_file.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench::versus {
namespace {

using KernelPointer = std::shared_ptr<PluginKernel>;

struct Rival {
  std::string name;
  KernelPointer kernel;  // Null if its peer is absent.
  const Peer* peer;      // Null for one of the user's.
  std::set<std::string> accepted_subjects{};
  std::vector<RowName> declined{};
  std::vector<RowName> impossible{};
};

// Asks about each distinct product. Throws if the kernel crashes.
bool accepts(const PluginKernel& kernel, const Contest& contest, Mode mode) {
  for (std::size_t i = 0; i < contest.sizes.size(); ++i) {
    const ProductSize& size = contest.sizes[i];
    if (&*std::ranges::find(contest.sizes, size) != &size) continue;
    const std::string format(format_name(size.format));
    const auto [m, n, k] = size.shape;
    qkern_problem problem{format.c_str(),    nullptr, size.weight_bytes(), m, n, k,
                          thread_count(mode)};
    if (kernel.can_be_asked()) {
      if (!kernel.accepts(problem)) return false;
      continue;
    }
    // Neighbouring rows have the same weights.
    static std::optional<FencedMemory> weights;
    static std::string held;
    if (const std::string key = fmt::format("{}/{}x{}", format, n, k); key != held) {
      contest.matrix(i).write_to(weights.emplace(size.weight_bytes()).all<std::byte>());
      weights->make_read_only();
      held = key;
    }
    problem.weights = weights->all<std::byte>().data();
    if (!kernel.accepts_on_trial(problem)) return false;
  }
  return true;
}

MakeEntrant entrant_maker(const KernelPointer& kernel, const Contest& contest, const RowName& row) {
  return [kernel, contest, row] {
    std::vector<Product> products;
    products.reserve(contest.sizes.size());
    for (std::size_t i = 0; i < contest.sizes.size(); ++i) {
      const Matrix matrix = contest.matrix(i);
      products.push_back({kernel->needs_positive_scales ? with_positive_scales(matrix) : matrix,
                          contest.sizes[i].shape.m});
    }
    return plugin_entrant(kernel, row, std::move(products));
  };
}

template <Activations kActivations>
KernelPointer our_kernel(const char* lane) {
  using Product = QkernProduct<kActivations>;
  static const qkern_kernel kKernel = kernel_of<Product>(lane);
  const auto only = [](std::size_t* count) {
    *count = 1;
    return &kKernel;
  };
  static const KernelPointer kLoaded = Plugin::from_exports(lane, only, nullptr).kernels.front();
  return kLoaded;
}

// A single matrix has a second lane if its format has a coarser kind of activations, as peers do.
std::vector<KernelPointer> our_kernels(const Contest& contest) {
  std::vector kernels{our_kernel<Activations::int8>(kOurLane)};
  if (contest.name.subject == kWholeModel) return kernels;
  const ProductSize& size = contest.sizes.front();
  const auto coarse = coarse_activations_for(size.format, size.shape.k, Isa::automatic);
  if (coarse == Activations::int8_row)
    kernels.push_back(our_kernel<Activations::int8_row>(kRowLane));
  if (coarse == Activations::bf16) kernels.push_back(our_kernel<Activations::bf16>(kBf16Lane));
  return kernels;
}

Entry entry_of(const KernelPointer& kernel, const Contest& contest, const RowName& row) {
  std::size_t weights = 0;
  std::size_t activations = 0;
  std::uint64_t operations = 0;
  bool all_float = true;
  for (const ProductSize& size : contest.sizes) {
    weights += size.weight_bytes();
    activations += size.shape.m * (size.shape.n + size.shape.k) * sizeof(float);
    operations += size.shape.operations();
    all_float &= is_float(size.format);
  }
  const bool whole_model = row.subject == kWholeModel;
  const bool streams =
      row.mode.cold || (whole_model && row.shape.m == 1 && cold_copies(weights) == 1);
  const std::size_t copies = whole_model ? 1 : copies_for(row, weights);
  // A rival may turn float weights into narrower ones.
  Entry entry{.name = row,
              .work = {operations, streams || whole_model ? weights : weights + activations},
              .held_bytes = whole_model ? weights : 2 * copies * weights + activations,
              .multiplier = row.lane == kBf16Lane         ? Multiplier::bf16
                            : all_float && row.is_qkern() ? Multiplier::f32
                                                          : Multiplier::int4,
              .make = entrant_maker(kernel, contest, row),
              .streams = streams};
  for (const KernelPointer& ours : our_kernels(contest)) {
    if (row.is_qkern()) break;
    entry.baselines.push_back(
        {ratio_counter(ours->name), ours->name, entrant_maker(ours, contest, row)});
  }
  if (!whole_model) {
    entry.counters[kBitsCounter] =
        8 * static_cast<double>(weights) / static_cast<double>(row.shape.n * row.shape.k);
  }
  return entry;
}

// Two builds of one library have the same names, and racing those is half the point.
void give_unique_name(PluginKernel& kernel, const Plugin& plugin, std::span<const Rival> others) {
  const std::string given = kernel.name;
  for (int n = 2; RowName{.lane = kernel.name}.is_qkern() ||
                  std::ranges::count(others, kernel.name, &Rival::name) > 0;
       ++n) {
    kernel.name = fmt::format("{}_{}", given, n);
  }
  if (kernel.name == given) return;
  std::cerr << fmt::format("{}: the name '{}' is taken, so this lane is '{}'\n",
                           escape_controls(plugin.path.string()), given, kernel.name);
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

class FormatRows {
 public:
  FormatRows(Registry& registry, const FormatRequest& request, Absences& absences)
      : registry_(registry), request_(request), absences_(absences) {}

  void enter(const Peer& peer) {
    for (const KernelPointer& kernel : peer.kernels)
      rivals_.push_back({kernel->name, kernel, &peer});
    if (!peer.kernels.empty()) return;
    for (const std::string& name : peer.kernel_names) rivals_.push_back({name, nullptr, &peer});
  }

  void enter(const Plugin& plugin) {
    for (const KernelPointer& kernel : plugin.kernels) {
      give_unique_name(*kernel, plugin, rivals_);
      rivals_.push_back({kernel->name, kernel, nullptr});
    }
  }

  void add(const Contest& contest, Mode mode) {
    RowName ours = contest.name.in_lane(kOurLane);
    ours.mode = mode;
    if (ours.subject == kWholeModel && !has_room_for_lanes(ours)) return;
    std::vector<Entry> entries;
    bool rival_selected = false;
    for (Rival& rival : rivals_) {
      const RowName row = ours.in_lane(rival.name);
      if (!is_selected(registry_, row)) continue;
      rival_selected = true;
      if (auto entry = offer(rival, contest, row)) entries.push_back(std::move(*entry));
    }
    // qkern runs alone only if that is what was asked for.
    const bool named = request_.libraries.empty() && !request_.is_for_every_subject();
    const bool wanted = !entries.empty() || !rival_selected || named;
    for (const KernelPointer& kernel : our_kernels(contest)) {
      const RowName row = ours.in_lane(kernel->name);
      if (wanted && is_selected(registry_, row) && fits_format(contest, row) &&
          fits_mode(contest, row, absences_)) {
        add_entry(registry_, entry_of(kernel, contest, row));
      }
    }
    for (const Entry& entry : entries) add_entry(registry_, entry);
  }

  // A lane's silence about a format that it never takes is no news, unless that one was named.
  void explain_missing_rows() {
    const bool users_have_no_row = std::ranges::none_of(rivals_, [](const Rival& rival) {
      return rival.peer == nullptr && !rival.accepted_subjects.empty();
    });
    for (const Rival& rival : rivals_) {
      const auto is_news = [&](const RowName& row) {
        return rival.accepted_subjects.contains(row.subject) ||
               (rival.peer == nullptr &&
                (users_have_no_row || !request_.formats.empty() || row.subject == kWholeModel));
      };
      for (const RowName& row : rival.declined) {
        if (!is_news(row)) continue;
        absences_.add(
            fmt::format("versus/{}/{}_{}", row.subject, row.lane, row.mode.threads_name()),
            "the kernel declines", row);
      }
      for (const RowName& row : rival.impossible) {
        if (is_news(row) || rival.peer != nullptr) tell_depth(row);
      }
    }
  }

  void require_some_problem(const Plugin& plugin) const {
    bool offered = false;
    for (const Rival& rival : rivals_) {
      if (std::ranges::count(plugin.kernels, rival.kernel) == 0) continue;
      if (!rival.accepted_subjects.empty()) return;
      offered |= !rival.declined.empty() || !rival.impossible.empty();
    }
    if (!offered) return;
    absences_.report(registry_);
    throw UsageError(escape_controls(plugin.path.string()) +
                     ": accepts no problem of the formats, shapes and threads that were asked for");
  }

 private:
  static bool has_depth(const Contest& contest) {
    const ProductSize& first = contest.sizes.front();
    return first.shape.k % block_depth(first.format) == 0;
  }

  // qkern's lane and one rival's are alive together, each with the file's bytes and its own form.
  bool has_room_for_lanes(const RowName& row) {
    const double needed = 4 * static_cast<double>(user_model()->packed_bytes());
    if (needed <= static_cast<double>(available_memory())) return true;
    const std::string reason = fmt::format("two lanes need {:.3g} GB of memory", needed * 1e-9);
    absences_.add("versus/products", reason, row);
    for (const Rival& rival : rivals_)
      absences_.add("versus/products", reason, row.in_lane(rival.name));
    return false;
  }

  void tell_depth(const RowName& row) {
    const std::size_t depth = block_depth(parse_format(row.subject).value());
    absences_.add("versus/" + row.subject + "/*",
                  fmt::format("it needs K to be a multiple of {}", depth), row);
  }

  bool fits_format(const Contest& contest, const RowName& row) {
    if (!has_depth(contest)) tell_depth(row);
    return has_depth(contest);
  }

  static bool fits_mode(const Contest& contest, const RowName& row, Absences& absences) {
    return !row.mode.cold ||
           can_run_cold(row, contest.sizes.front().weight_bytes(), contest.users_shape, absences);
  }

  void tell_absent(const Peer& peer, const RowName& row) {
    if (!peer.only_formats.empty() && std::ranges::count(peer.only_formats, row.subject) == 0)
      return;
    if (peer.absence.empty()) {
      absences_.add("versus/*/" + row.lane, "this version is too old; " + peer.remedy, row);
    } else {
      absences_.add("versus/" + peer.name, peer.absence + "; " + peer.remedy, row);
    }
  }

  std::optional<Entry> offer(Rival& rival, const Contest& contest, const RowName& row) {
    if (!has_depth(contest)) {
      if (rival.kernel && (contest.users_shape || !row.mode.cold)) rival.impossible.push_back(row);
      return std::nullopt;
    }
    Absences untold;
    if (!contest.users_shape && !fits_mode(contest, row, untold)) return std::nullopt;
    if (!rival.kernel) {
      tell_absent(*rival.peer, row);
      return std::nullopt;
    }
    Entry entry = entry_of(rival.kernel, contest, row);
    try {
      if (!accepts(*rival.kernel, contest, row.mode)) {
        rival.declined.push_back(row);
        return std::nullopt;
      }
    } catch (const std::runtime_error& crash) {
      entry.make = [what = std::string(crash.what())]() -> std::shared_ptr<Entrant> {
        throw std::runtime_error(what);
      };
    }
    rival.accepted_subjects.insert(row.subject);
    return fits_mode(contest, row, absences_) ? std::optional(entry) : std::nullopt;
  }

  Registry& registry_;
  const FormatRequest& request_;
  Absences& absences_;
  std::vector<Rival> rivals_;
};

}  // namespace

void FormatRequest::add_formats(const std::string& list) {
  std::istringstream items(list + ',');
  for (std::string item; std::getline(items, item, ',');) {
    const std::optional<Format> format = parse_format(item);
    if (!format) {
      std::string known;
      for (const Format each : all_formats) known += fmt::format(" {}", format_name(each));
      throw UsageError(fmt::format("--formats: unknown format '{}'; choose from{}",
                                   escape_controls(item), known));
    }
    if (std::ranges::count(formats, *format) == 0) formats.push_back(*format);
  }
}

bool FormatRequest::is_for_every_subject() const {
  return formats.empty() && user_model() == nullptr;
}

std::vector<Plugin> add_format_rows(Registry& registry, const FormatRequest& request,
                                    std::span<const Peer> peers, Absences& absences) {
  FormatRows rows(registry, request, absences);
  for (const Peer& peer : peers) rows.enter(peer);
  std::vector<Plugin> plugins;
  for (const std::filesystem::path& library : request.libraries) {
    if (std::ranges::count(plugins, library, &Plugin::path) > 0) continue;
    rows.enter(plugins.emplace_back(Plugin::load(library)));
  }
  explain_model_formats(registry, request.formats);
  for (const Contest& contest : contests(request.formats)) {
    for (const Mode mode : modes()) {
      // A model's weights are wherever its size leaves them.
      if (!mode.cold || contest.name.subject != kWholeModel) rows.add(contest, mode);
    }
  }
  rows.explain_missing_rows();
  for (const Plugin& plugin : plugins) rows.require_some_problem(plugin);
  return plugins;
}

}  // namespace qkern::bench::versus
