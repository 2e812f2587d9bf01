#include <fmt/format.h>

#include <array>
#include <ostream>
#include <utility>

#include "report/run_tables.hpp"

namespace qkern::bench {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 9> kRowsAndCeilings{{
    {"qgemm_i8/simd/256", "ceiling/int8_multiply/1t"},
    {"qgemm_i8/simd/64", "ceiling/int8_multiply/1t"},
    {"qgemv/512", "ceiling/int8_multiply/1t"},
    {"int4_gemm/64x512x512", "ceiling/f32_fma/1t"},
    {"int4_gemv/768", "ceiling/f32_fma/1t"},
    {"int4_pack_unpack/quantize/4096", "ceiling/quantize/plain/4096"},
    {"int4_weights/from_f32/768x768", "ceiling/from_f32/plain/768x768"},
    {"layer_norm/layer_norm/768", "ceiling/layer_norm/plain/768"},
    {"layer_norm/rms_norm/768", "ceiling/rms_norm/plain/768"},
}};

double relative_speed(const Result& row, const Result& ceiling) {
  if (!ceiling.counters.contains(kPeakCounter)) return ceiling.median_ns / row.median_ns;
  return row.counters.at("items_per_second") / ceiling.counters.at(kPeakCounter);
}

}  // namespace

void print_against_ceilings(std::span<const Result> results, std::ostream& out) {
  Table table{{"Row", "Against", "Speed"}};
  for (const auto& [row_name, ceiling_name] : kRowsAndCeilings) {
    const Result* row = find_result(results, row_name);
    const Result* ceiling = find_result(results, ceiling_name);
    if (row == nullptr || ceiling == nullptr) continue;
    table.push_back(
        {row_name, ceiling_name, fmt::format("{:.2f}x", relative_speed(*row, *ceiling))});
  }
  if (table.size() == 1) return;
  out << "\nAgainst this machine's peaks and plain loops\n"
      << align_columns(table, {Align::left, Align::left, Align::right});
}

}  // namespace qkern::bench
