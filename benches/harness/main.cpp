// The main function of qkern-bench, and of any Google Benchmark suite that links qkern::bench_main.
#include <exception>
#include <filesystem>
#include <iostream>

#include "harness/program.hpp"
#include "support/descriptors.hpp"
#include "support/progress.hpp"
#include "support/text.hpp"

int main(int argc, char** argv) {
  qkern::bench::occupy_closed_standard_descriptors();
  try {
    const qkern::bench::CommandLine command_line = qkern::bench::parse_command_line(argc, argv);
    const int status =
        command_line.command ? command_line.command() : qkern::bench::run_benchmarks(command_line);
    qkern::bench::require_standard_output_written();
    return status;
  } catch (const std::exception& error) {
    qkern::bench::clear_progress();
    const std::string program = std::filesystem::path(argv[0]).filename();
    std::cerr << qkern::bench::escape_controls(program + ": " + error.what()) << '\n';
    return 2;
  }
}
