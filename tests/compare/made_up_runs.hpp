// Builds result files and runs for the tests.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "compare/saved_runs.hpp"

namespace qkern::compare {

// `more` is further JSON members, each with its leading comma.
inline std::string entry(const std::string& name, double time, const std::string& more = "",
                         const std::string& unit = "ns") {
  return fmt::format(R"({{"name": "{}", "real_time": {}, "cpu_time": 7, "time_unit": "{}"{}}})",
                     name, time, unit, more);
}

inline std::string file_of(const std::vector<std::string>& entries,
                           const std::string& context = "") {
  return fmt::format("{{\n\"context\": {{{}}},\n\"benchmarks\": [\n{}\n]\n}}\n", context,
                     fmt::join(entries, ",\n"));
}

inline Comparison compare_files(const std::string& old_file, const std::string& new_file) {
  return compare_saved({"old.json", {parse_run(old_file, "old.json")}},
                       {"new.json", {parse_run(new_file, "new.json")}});
}

inline ComparedRow row_named(const Comparison& comparison, const std::string& name) {
  for (const ComparedRow& row : comparison.rows) {
    if (row.name == name) return row;
  }
  throw std::out_of_range("no row is named " + name);
}

inline Ratio ratio_of(const ComparedRow& row) {
  return row.ratio ? *row.ratio : throw std::out_of_range(row.name + " has no ratio");
}

template <typename Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace qkern::compare
