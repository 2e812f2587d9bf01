#include "peers/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace qkern::bench::versus {
namespace {

// Removes the last `separator` and what follows it, and returns the latter.
std::string cut_last(std::string& text, char separator) {
  const std::size_t at = text.rfind(separator);
  if (at == std::string::npos) return "";
  std::string last = text.substr(at + 1);
  text.resize(at);
  return last;
}

}  // namespace

std::string_view kernel_name(Kernel kernel) {
  constexpr std::array<std::string_view, 4> kNames{"int8", "int4_a8", "int4_f32", "layer_norm"};
  return kNames.at(static_cast<std::size_t>(kernel));
}

const char* ratio_counter(std::string_view our_lane) {
  return our_lane == kRowLane ? "row_ratio" : our_lane == kBf16Lane ? "bf16_ratio" : "ratio";
}

std::string Mode::threads_name() const {
  return threads == kAllThreads ? "mt" : fmt::format("{}t", threads);
}

std::optional<Kernel> RowName::kernel() const {
  const auto found = std::ranges::find(kKernels, subject, kernel_name);
  return found != kKernels.end() ? std::optional(*found) : std::nullopt;
}

bool RowName::is_qkern() const {
  return kernel() ? lane.starts_with("qkern")
                  : lane == kOurLane || lane == kRowLane || lane == kBf16Lane;
}

RowName RowName::in_lane(const std::string& other) const {
  return {subject, other, mode, shape};
}

std::string RowName::size() const {
  return subject == kWholeModel ? std::to_string(shape.m) : shape.name();
}

std::string RowName::text() const {
  const char* cache = subject == kWholeModel ? "" : mode.cold ? "_cold" : "_hot";
  return fmt::format("versus/{}/{}_{}{}/{}", subject, lane, mode.threads_name(), cache, size());
}

// From both ends, since a lane's name can hold any character.
std::optional<RowName> RowName::parse(std::string_view name) {
  constexpr std::string_view kGroup = "versus/";
  if (name.ends_with("/real_time")) name = name.substr(0, name.rfind('/'));
  const std::size_t subject_end = name.find('/', kGroup.size());
  if (subject_end == std::string_view::npos) return std::nullopt;

  RowName row{.subject = std::string(name.substr(kGroup.size(), subject_end - kGroup.size())),
              .lane = std::string(name.substr(subject_end + 1))};
  char by = 0;
  std::istringstream(cut_last(row.lane, '/')) >> row.shape.m >> by >> row.shape.n >> by >>
      row.shape.k;
  row.mode.cold = row.subject != kWholeModel && cut_last(row.lane, '_') == "cold";
  row.mode.threads = std::atoi(cut_last(row.lane, '_').c_str());
  return row.text() == name ? std::optional(row) : std::nullopt;
}

}  // namespace qkern::bench::versus
