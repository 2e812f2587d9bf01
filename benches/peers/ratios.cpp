#include "peers/ratios.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <tuple>

namespace qkern::bench::versus {
namespace {

constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();

struct Rivals {
  std::string_view title;
  std::vector<std::string_view> lanes{};  // None: qkern's own lane on one thread.
  bool exact_only = false;
};

// A target is met by reaching either of its figures; 0 stands for none.
struct Target {
  std::string_view subject;
  Kernel kernel;
  std::string_view lane;
  Mode mode;
  std::size_t least_m;
  std::size_t most_m;
  Rivals rivals;
  double speedup = 0;
  double share = 0;

  [[nodiscard]] bool covers(const RowName& row) const {
    return row.kernel == kernel && row.shape.m >= least_m && row.shape.m <= most_m;
  }
  [[nodiscard]] bool is_subject(const RowName& row) const {
    return covers(row) && row.mode == mode && row.lane == lane;
  }
  [[nodiscard]] bool is_rival(const RowName& row) const {
    if (rivals.lanes.empty()) return covers(row) && row.mode == Mode::hot && row.lane == lane;
    return covers(row) && row.mode == mode &&
           std::find(rivals.lanes.begin(), rivals.lanes.end(), row.lane) != rivals.lanes.end();
  }
};

constexpr std::string_view kBlock = "qkern_block";
constexpr std::string_view kRow = "qkern_row";

Rivals exact_peers() {
  return {"fastest exact peer", {"ort_u8u8", "ort_u8s8", "onednn_u8s8", "onednn_conv_u8s8"}, true};
}

Rivals int4_peers() {
  return {"faster of ggml and MatMulNBits", {"ggml_q4_0", "ort_nbits"}};
}

std::vector<Target> integer_targets(Targets targets) {
  using enum Kernel;
  using enum Mode;
  const Rivals all{
      "fastest peer",
      {"ort_u8u8", "ort_u8s8", "onednn_u8s8", "onednn_conv_u8s8", "xnnpack_qs8", "ggml_q8_0"}};
  const Rivals blocks = int4_peers();
  if (targets == Targets::dot_product) {
    return {
        {"exact int8, m >= 8", int8, "qkern", hot, 8, kAny, all, 1},
        {"exact int8, m = 1", int8, "qkern", hot, 1, 1, all, 1},
        {"exact int8, m = 1, cold", int8, "qkern", cold, 1, 1, all, 1},
        {"block int4 x int8, m >= 8", int4, kBlock, hot, 8, kAny, blocks, 1.3},
        {"block int4 x int8, m = 1", int4, kBlock, hot, 1, 1, blocks, 1.3},
        {"block int4 x int8, m = 1, cold", int4, kBlock, cold, 1, 1, blocks, 1.3, 0.85},
        {"row int4 x int8", int4, kRow, hot, 1, kAny, blocks, 1.3},
    };
  }
  const Rivals saturating{"oneDNN u8s8", {"onednn_u8s8", "onednn_conv_u8s8"}};
  return {
      {"exact int8, m >= 8", int8, "qkern", hot, 8, kAny, exact_peers(), 1.1},
      {"exact int8, m = 1", int8, "qkern", hot, 1, 1, all, 1.05, 0.9},
      {"exact int8, m = 1, cold", int8, "qkern", cold, 1, 1, all, 1.05, 0.9},
      {"exact int8, m >= 8", int8, "qkern", hot, 8, kAny, saturating},
      {"block int4 x int8, m >= 8", int4, kBlock, hot, 8, kAny, blocks, 2},
      {"block int4 x int8, m = 1", int4, kBlock, hot, 1, 1, blocks, 1.5},
      {"block int4 x int8, m = 1, cold", int4, kBlock, cold, 1, 1, blocks, 0, 0.85},
      {"row int4 x int8, m >= 32", int4, kRow, hot, 32, kAny, blocks, 2.7},
      {"row int4 x int8, m < 32", int4, kRow, hot, 1, 31, blocks},
  };
}

std::vector<Target> common_targets() {
  using enum Kernel;
  using enum Mode;
  const Rivals level_1{"MatMulNBits level 1", {"ort_nbits"}};
  const Rivals onednn{"oneDNN", {"onednn"}};
  const Rivals itself{"one thread"};
  return {
      {"block int4 x f32, m = 1", int4_f32, kBlock, hot, 1, 1, level_1, 3},
      {"block int4 x f32, 1 < m < 32", int4_f32, kBlock, hot, 2, 31, level_1},
      {"block int4 x f32, m >= 32", int4_f32, kBlock, hot, 32, kAny, level_1, 1},
      {"row int4 x f32, m = 1", int4_f32, kRow, hot, 1, 1, level_1, 3},
      {"row int4 x f32, 1 < m < 32", int4_f32, kRow, hot, 2, 31, level_1},
      {"row int4 x f32, m >= 32", int4_f32, kRow, hot, 32, kAny, level_1, 1},
      {"layer norm", layer_norm, "qkern", hot, 1, kAny, onednn, 1.1},
      {"exact int8, all threads", int8, "qkern", threaded, 1, kAny, exact_peers()},
      {"block int4 x int8, all threads", int4, kBlock, threaded, 1, kAny, int4_peers()},
      {"block int4 x f32, all threads", int4_f32, kBlock, threaded, 1, kAny, level_1},
      {"exact int8, all threads, m >= 32", int8, "qkern", threaded, 32, kAny, itself, 0, 0.9},
      {"block int4 x int8, all threads, m >= 32", int4, kBlock, threaded, 32, kAny, itself, 0, 0.9},
      {"row int4 x int8, all threads, m >= 32", int4, kRow, threaded, 32, kAny, itself, 0, 0.9},
      {"block int4 x f32, all threads, m >= 32", int4_f32, kBlock, threaded, 32, kAny, itself, 0,
       0.9},
      {"row int4 x f32, all threads, m >= 32", int4_f32, kRow, threaded, 32, kAny, itself, 0, 0.9},
  };
}

std::vector<Target> table_of(Targets targets) {
  std::vector<Target> table = integer_targets(targets);
  for (const Target& target : common_targets()) table.push_back(target);
  return table;
}

bool is_target_shape(const RowName& row) {
  const auto [m, n, k] = row.shape;
  if (row.kernel == Kernel::layer_norm) return (m == 64 && n == 768) || (m == 512 && n == 4096);
  return (n == 4096 && (k == 4096 || k == 11008)) || (n == 4864 && k == 896) ||
         row.shape == Shape{512, 2048, 2048};
}

std::string describe(const Target& target) {
  const std::string speedup = fmt::format("{:.2f}x", target.speedup);
  const std::string share =
      fmt::format("{:.0f}% of {}", 100 * target.share,
                  target.rivals.lanes.empty() ? "the ceiling's speed-up" : "bandwidth");
  if (target.speedup > 0) return target.share > 0 ? speedup + " or " + share : speedup;
  return target.share > 0 ? share : "none";
}

std::optional<double> share_of_ceiling(const Target& target, const Ratio& ratio) {
  const bool scaling = target.rivals.lanes.empty();
  const double ceiling = scaling ? ratio.qkern.ceiling_speedup : ratio.qkern.bandwidth_ceiling;
  if (target.share == 0 || ceiling <= 0) return std::nullopt;
  return (scaling ? ratio.speedup : ratio.qkern.bytes_per_second) / ceiling;
}

std::optional<Ratio> judge(const Target& target, const Measurement& ours,
                           std::span<const Measurement> run) {
  const Measurement* fastest = nullptr;
  std::size_t present = 0;
  for (const Measurement& other : run) {
    if (other.row.shape != ours.row.shape || !target.is_rival(other.row)) continue;
    ++present;
    if (target.rivals.exact_only && other.error != 0) continue;
    if (fastest == nullptr || other.ns < fastest->ns) fastest = &other;
  }
  if (fastest == nullptr) return std::nullopt;

  Ratio ratio{.qkern = ours, .rival = *fastest, .speedup = fastest->ns / ours.ns};
  ratio.share = share_of_ceiling(target, ratio);
  if (!is_target_shape(ours.row) || (target.speedup == 0 && !ratio.share)) return ratio;

  ratio.needed = target.speedup;
  if (ratio.share && *ratio.share >= target.share) {
    ratio.verdict = Verdict::met;
  } else if (target.speedup > 0 && ratio.speedup >= target.speedup) {
    ratio.verdict = present < target.rivals.lanes.size() ? Verdict::partial : Verdict::met;
  } else {
    ratio.verdict = Verdict::missed;
  }
  return ratio;
}

}  // namespace

std::optional<Measurement> measurement(std::string_view name, double ns,
                                       const std::map<std::string, double>& counters) {
  const auto row = RowName::parse(name);
  if (!row || !(ns > 0) || !counters.contains("error")) return std::nullopt;
  const auto counter = [&](const char* key) {
    return counters.contains(key) ? counters.at(key) : 0;
  };
  return Measurement{.row = *row,
                     .ns = ns,
                     .error = counter("error"),
                     .bytes_per_second = counter("bytes_per_second"),
                     .bandwidth_ceiling = counter(kBandwidthCounter),
                     .ceiling_speedup = counter(kSpeedupCounter)};
}

Targets targets_of(std::string_view isa) {
  return isa.ends_with("_vnni") || isa.starts_with("neon_") ? Targets::dot_product : Targets::avx2;
}

std::vector<Standing> standings(std::span<const Measurement> run, Targets targets) {
  std::vector<Standing> all;
  for (const Target& target : table_of(targets)) {
    Standing standing{.subject = std::string(target.subject),
                      .against = std::string(target.rivals.title),
                      .target = describe(target)};
    for (const Measurement& ours : run) {
      if (!target.is_subject(ours.row)) continue;
      if (auto ratio = judge(target, ours, run)) standing.ratios.push_back(std::move(*ratio));
    }
    std::sort(standing.ratios.begin(), standing.ratios.end(), [](const Ratio& a, const Ratio& b) {
      const Shape& x = a.qkern.row.shape;
      const Shape& y = b.qkern.row.shape;
      return std::tie(x.n, x.k, x.m) < std::tie(y.n, y.k, y.m);
    });
    if (!standing.ratios.empty()) all.push_back(std::move(standing));
  }
  return all;
}

bool target_needs(const RowName& row, Targets targets) {
  const std::vector<Target> table = table_of(targets);
  return is_target_shape(row) && std::any_of(table.begin(), table.end(), [&](const Target& target) {
           const bool has_figure = target.speedup > 0 || target.share > 0;
           return has_figure && (target.is_subject(row) || target.is_rival(row));
         });
}

}  // namespace qkern::bench::versus
