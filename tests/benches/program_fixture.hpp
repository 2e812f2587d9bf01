// Starts a benchmark program in a folder of its own and reads what it leaves there.
#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "support/process.hpp"

namespace qkern::bench {

using Json = nlohmann::json;
using Strings = std::vector<std::string>;

inline Strings lines_of(const std::string& text) {
  Strings lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

inline Strings column_of(const Json& objects, const char* key) {
  Strings values;
  for (const Json& object : objects) values.push_back(object.at(key));
  return values;
}

class ProgramFixture : public testing::Test {
 protected:
  process::Result run(const char* program, Strings arguments, Strings environment = {"QKERN_ISA"}) {
    arguments.insert(arguments.begin(), {program, "--benchmark_min_time=0.0001"});
    return process::run({std::move(arguments), std::move(environment), folder_.path()},
                        process::Seconds(600));
  }

  /// Parsing is strict, so every test that reads a report also shows that it is valid JSON.
  Json report_of(const char* program, Strings arguments, int expected_status = 0) {
    arguments.emplace_back("--benchmark_format=json");
    const process::Result result = run(program, std::move(arguments));
    EXPECT_EQ(result.code, expected_status) << result.err;
    return Json::parse(result.out);
  }

  void expect_refusal(const char* program, const Strings& arguments, const std::string& cause) {
    const process::Result result = run(program, arguments);
    EXPECT_EQ(result.code, 2) << arguments.back();
    EXPECT_THAT(result.err, testing::HasSubstr(cause));
  }

  [[nodiscard]] std::filesystem::path path(const std::string& name) const {
    return folder_.path() / name;
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path(name)).rdbuf();
    return text.str();
  }

  void write(const std::string& name, const std::string& text) const {
    std::ofstream(path(name)) << text;
  }

 private:
  process::TemporaryFolder folder_;
};

}  // namespace qkern::bench
