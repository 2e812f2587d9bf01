#include "runs/criterion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "runs/input_text.hpp"
#include "runs/records.hpp"

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;

// Below target/: criterion/GROUP/FUNCTION/PARAMETER/new/benchmark.json.
constexpr int kDeepestFile = 5;

// Hands the file's JSON to `use`, and names the file if it is not what `use` expects.
template <typename Use>
void with_json(const fs::path& file, Use use) {
  const std::string text = to_utf8(read_file(file));
  std::string_view rest = text;
  try {
    use(nlohmann::json::parse(take_json_value(rest, file)));
  } catch (const nlohmann::json::exception& error) {
    throw InputError(file, fmt::format("not a result of Criterion's: {:.300}", error.what()));
  }
}

struct Description {
  std::string name;
  double elements = 0;  // in an iteration
  double bytes = 0;
};

Description read_description(const fs::path& file) {
  Description description;
  with_json(file, [&](const nlohmann::json& json) {
    description.name = json.at("full_id").get<std::string>();
    const nlohmann::json work = json.value("throughput", nlohmann::json());
    if (work.is_null()) return;
    const nlohmann::json both = work.value("ElementsAndBytes", nlohmann::json::object());
    description.elements = work.value("Elements", 0.0) + both.value("elements", 0.0);
    description.bytes = work.value("Bytes", 0.0) + work.value("BytesDecimal", 0.0) +
                        work.value("Bits", 0.0) / 8 + both.value("bytes", 0.0);
  });
  return description;
}

std::vector<Row> read_samples(const fs::path& file, const Description& description) {
  std::vector<double> iterations;
  std::vector<double> total_ns;
  with_json(file, [&](const nlohmann::json& json) {
    // Before 0.3.3 the two lists had no names.
    (json.is_array() ? json.at(0) : json.at("iters")).get_to(iterations);
    (json.is_array() ? json.at(1) : json.at("times")).get_to(total_ns);
  });
  if (iterations.empty() || iterations.size() != total_ns.size()) {
    throw InputError(file, fmt::format("holds {} iteration counts for {} times", iterations.size(),
                                       total_ns.size()));
  }
  std::vector<Row> samples(iterations.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Row row;
    row.name = description.name;
    row.time_ns = total_ns[i] / iterations[i];
    if (description.elements > 0) row.items_per_second = description.elements / row.time_ns * 1e9;
    if (description.bytes > 0) row.bytes_per_second = description.bytes / row.time_ns * 1e9;
    samples[i] = checked(row);
  }
  return samples;
}

}  // namespace

std::optional<Run> read_criterion(const fs::path& folder, TimeKind time) {
  std::map<std::string, Records> by_name;
  bool from_cargo_criterion = false;
  for (fs::recursive_directory_iterator entry(folder,
                                              fs::directory_options::skip_permission_denied);
       entry != end(entry); ++entry) {
    if (entry.depth() == kDeepestFile) entry.disable_recursion_pending();
    const fs::path& file = entry->path();
    from_cargo_criterion |= file.filename() == "benchmark.cbor";
    // Its neighbours are baselines, which are copies of this or an earlier run.
    if (file.parent_path().filename() != "new") continue;
    if (file.filename() == "sample.json" && !exists(file.parent_path() / "benchmark.json")) {
      throw InputError(file.parent_path(),
                       "has samples, but no benchmark.json to name them. Run `cargo bench` again, "
                       "or delete it.");
    }
    if (file.filename() != "benchmark.json") continue;
    const Description description = read_description(file);
    const auto [found, is_new] = by_name.try_emplace(description.name, Records{description.name});
    found->second.samples = read_samples(file.parent_path() / "sample.json", description);
    found->second.repeated = !is_new;
  }
  if (by_name.empty() && from_cargo_criterion) {
    throw InputError(folder, "cargo-criterion's CBOR files cannot be read. Run `cargo bench`.");
  }
  if (by_name.empty()) return std::nullopt;
  if (time == TimeKind::cpu) throw InputError(folder, "Criterion records no CPU time");

  Run run{folder, {}, {}};
  for (const auto& [name, records] : by_name) run.rows.push_back(combine(records, folder));
  return run;
}

}  // namespace qkern::compare
