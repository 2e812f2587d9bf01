// What a compiler made of a workload: its instructions, and the loop where the time goes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/symbols.hpp"

namespace qkern::bench::compilers {

struct Instruction {
  std::uint64_t address = 0;
  std::string text{};                     ///< As an assembler reads it, less a branch's target.
  std::optional<std::uint64_t> target{};  ///< Of a direct branch or call.
  bool closes_loop = false;               ///< Branches backward within its function.
};

using Instructions = std::span<const Instruction>;

/// The instructions of `functions` in the output of objdump -d --no-show-raw-insn.
std::vector<Instruction> parse_disassembly(std::string_view listing,
                                           std::span<const FunctionSymbol> functions);

/// Nothing without objdump.
std::optional<std::vector<Instruction>> disassemble(const std::filesystem::path& library,
                                                    std::span<const FunctionSymbol> functions);

/// Calls `work` for some tens of milliseconds and returns where a timer found it, less `offset`.
std::vector<std::uint64_t> sample_addresses(const std::function<void()>& work,
                                            std::uintptr_t offset);

/// The loop with most samples, each counting for the innermost loop around it. Empty if none has
/// any.
Instructions hottest_loop(Instructions code, std::span<const std::uint64_t> samples);

/// The longest loop with no loop inside: a guess at the hot one, for code that has not been run.
Instructions longest_inner_loop(Instructions code);

/// llvm-mca's prediction for one turn of a loop on this CPU, in cycles.
struct Prediction {
  double throughput = 0;  ///< The bound that the execution units set: "Block RThroughput".
  double simulated = 0;   ///< With dependences between instructions as well.
};

/// Nothing without llvm-mca, or if it cannot read the loop. Writes a file in `folder`.
std::optional<Prediction> predict(Instructions loop, const std::filesystem::path& folder);

}  // namespace qkern::bench::compilers
