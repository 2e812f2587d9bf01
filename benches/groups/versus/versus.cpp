// The versus/ group: qkern, its peers and the user's kernels on the same inputs, in alternation.
#include <fmt/format.h>

#include <cstdlib>
#include <iostream>

#include "groups/versus/rows.hpp"
#include "race/edge_check.hpp"
#include "race/fairness.hpp"
#include "race/race.hpp"
#include "report/standings.hpp"
#include "workloads/model_file.hpp"

namespace qkern::bench::versus {
namespace {

bool peers_wanted = false;
Request request;
Notes notes;

void set_race_time(const std::string& text) {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (end == text.c_str() || *end != 0 || !(seconds >= 0 && seconds <= 3600)) {
    throw UsageError("--race-time: expected from 0 to 3600 seconds, got '" + text + "'");
  }
  race_time() = Seconds(seconds);
}

void add_note(Registry& registry, const std::string& name, const std::string& text) {
  registry.add_context("versus/" + name, text);
  notes.push_back(name + ": " + text);
}

void describe(Registry& registry, const Peer& peer) {
  if (peer.absence.empty()) return add_note(registry, peer.name, peer.description);
  registry.add_context("unavailable/versus/" + peer.name, peer.absence + "; " + peer.remedy);
  notes.push_back(peer.name + ": unavailable");
}

void add_kernel_library(const std::string& path) {
  if (path.empty()) throw UsageError("--kernel: expected the path of a shared library");
  request.libraries.emplace_back(path);
}

void add_rows(Registry& registry) {
  if (request.key_rows_only && !(request.libraries.empty() && request.named_formats.empty())) {
    throw UsageError(
        "--targets-only has rows of its own, and goes with neither --kernel nor --formats");
  }
  notes = {fmt::format("qkern: {}", isa_name(default_isa()))};
  add_note(registry, "huge_pages", huge_pages_note());
  const bool with_peers = peers_wanted || request.libraries.empty();
  const std::vector<Peer> peers = with_peers ? load_peers() : std::vector<Peer>{};
  for (const Peer& peer : peers) describe(registry, peer);

  if (user_model() != nullptr && !user_model()->plan().left_out().empty()) {
    add_note(registry, "products",
             "leaves out the model's matrices of a type that qkern lacks or an unknown role");
  }

  for (const Plugin& plugin : add_race_rows(registry, request, peers)) {
    for (const auto& kernel : plugin.kernels) {
      add_note(registry, "kernel/" + kernel->name,
               plugin.path.string() + ", " + plugin.description);
    }
  }
}

void summarize(std::span<const Result> results, std::ostream& out) {
  std::vector<Measurement> run;
  for (const Result& result : results) {
    const auto measured = measurement(result.name, result.median_ns, result.counters);
    if (measured && result.failure.empty()) run.push_back(*measured);
  }
  const std::vector<Standing> table = standings(run);
  out << (table.empty() ? "\nNo table of ratios: no row of qkern's has a rival's beside it.\n"
                        : render_text(table, notes));
}

const Registration kVersus{
    {.name = "versus",
     .flags = {{.name = "--versus",
                .help = "Race qkern against its peers and print the ratios",
                .set = [](const std::string& /*value*/) { peers_wanted = true; },
                .default_filter = "^versus/"},
               {.name = "--targets-only",
                .help = "Keep only the key versus/ rows of int8, int4 and the norm",
                .set = [](const std::string& /*value*/) { request.key_rows_only = true; },
                .default_filter = "^versus/"},
               {.name = "--kernel",
                .value_name = "LIBRARY.so",
                .help = "Check this plug-in's kernels and race them against qkern; repeatable",
                .set = add_kernel_library,
                .default_filter = "^versus/",
                .filter_stands_alone = true},
               {.name = "--check",
                .help = "Check each --kernel on edge cases, and time nothing",
                .command =
                    [] {
                      return check_edge_cases(request.libraries, request.formats(), std::cout) ? 0
                                                                                               : 1;
                    }},
               {.name = "--formats",
                .value_name = "NAME,...",
                .help = "Race only these weight formats, such as q4_k,q8_0",
                .set = [](const std::string& list) { request.add_formats(list); },
                .default_filter = "^versus/",
                .filter_stands_alone = true},
               {.name = "--race-time",
                .value_name = "SECONDS",
                .help = "Alternate each versus/ lane with qkern for about this long (0.4)",
                .set = set_race_time}},
     .add_rows = add_rows,
     .summarize = summarize}};

}  // namespace
}  // namespace qkern::bench::versus
