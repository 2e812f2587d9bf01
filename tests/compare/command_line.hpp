// Runs the real program in a folder of its own.
#pragma once

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "compare/made_up_runs.hpp"
#include "support/process.hpp"

namespace qkern::compare {

namespace fs = std::filesystem;
using Verdicts = std::map<std::string, std::string>;

class CommandLine : public testing::Test {
 protected:
  fs::path path(const std::string& name) const { return folder_.path() / name; }

  void write(const std::string& name, const std::string& text) const {
    create_directories(path(name).parent_path());
    std::ofstream(path(name)) << text;
  }

  void write_program(const std::string& name, const char* suite, const std::string& rows) const {
    write(name, fmt::format("#!/bin/sh\nSCRIPTED_ROWS='{}' exec '{}' \"$@\"\n", rows, suite));
    permissions(path(name), fs::perms::owner_all);
  }

  process::Result run(std::vector<std::string> arguments, const std::string& where = ".") const {
    create_directories(path("tmp"));
    return process::run(
        {std::move(arguments),
         {"TMPDIR=" + path("tmp").string(), "XDG_CACHE_HOME=" + path("cache").string(),
          "GIT_CONFIG_GLOBAL=/dev/null", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"},
         path(where)},
        process::Seconds(120));
  }

  process::Result compare(std::vector<std::string> arguments,
                          const std::string& where = ".") const {
    arguments.insert(arguments.begin(), QKERN_COMPARE);
    return run(std::move(arguments), where);
  }

  static Verdicts verdicts(const process::Result& result) {
    Verdicts found;
    const nlohmann::json report = nlohmann::json::parse(result.out);
    for (const nlohmann::json& row : report.at("benchmarks")) {
      const std::string name = row.at("name");
      found[name.substr(0, name.find("/manual_time"))] = row.at("verdict");
    }
    return found;
  }

 private:
  process::TemporaryFolder folder_;
};

}  // namespace qkern::compare
