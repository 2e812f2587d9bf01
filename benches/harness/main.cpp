// The main function of qkern-bench, and of any Google Benchmark suite that links qkern::bench_main.
#include <exception>
#include <filesystem>
#include <iostream>

#include "harness/program.hpp"

int main(int argc, char** argv) {
  try {
    const qkern::bench::CommandLine command_line = qkern::bench::parse_command_line(argc, argv);
    return command_line.command ? command_line.command()
                                : qkern::bench::run_benchmarks(command_line);
  } catch (const std::exception& error) {
    std::cerr << std::filesystem::path(argv[0]).filename().string() << ": " << error.what() << '\n';
    return 2;
  }
}
