#include "groups/compilers/machine_code.hpp"

#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <chrono>
#include <csignal>
#include <ctime>
#include <fstream>
#include <sstream>

#include "support/process.hpp"

namespace qkern::bench::compilers {
namespace {

constexpr process::Seconds kToolLimit{120};

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// A line reads "  1130:\tjne    1120 <workload+0x20>", and may end in a comment.
std::optional<Instruction> parse_line(std::string_view line) {
  const std::size_t colon = line.find(":\t");
  const auto address = parse_hex(line.substr(0, colon));
  if (colon == std::string_view::npos || !address) return std::nullopt;

  std::string_view text = line.substr(colon + 2);
  text = text.substr(0, std::min(text.find("# "), text.find("//")));
  std::optional<std::uint64_t> target;
  if (const std::size_t symbol = text.find(" <"); symbol != std::string_view::npos) {
    const std::size_t start = text.find_last_of(" \t,", symbol - 1) + 1;
    target = parse_hex(text.substr(start, symbol - start));
    text = text.substr(0, start);
  }
  return Instruction{.address = *address, .text = std::string(text), .target = target};
}

bool is_call_or_address(std::string_view text) {
  return text.starts_with("call") || text.starts_with("bl\t") || text.starts_with("adr");
}

// A backward jump to a shared exit is no loop, and shows itself by the return that it spans.
std::vector<Instructions> loops_shortest_first(Instructions code) {
  std::vector<Instructions> loops;
  for (auto last = code.begin(); last != code.end(); ++last) {
    if (!last->closes_loop) continue;
    const auto first = std::partition_point(
        code.begin(), last, [&](const Instruction& at) { return at.address < last->target; });
    const auto returns = [](const Instruction& at) { return at.text.starts_with("ret"); };
    if (std::none_of(first, last, returns)) loops.emplace_back(first, last + 1);
  }
  std::stable_sort(loops.begin(), loops.end(),
                   [](Instructions a, Instructions b) { return a.size() < b.size(); });
  return loops;
}

std::array<std::uintptr_t, 512> sampled;
std::atomic<std::size_t> sampled_count;

void record_sample(int /*signal*/, siginfo_t* /*info*/, void* context) {
  [[maybe_unused]] const auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
  const std::size_t slot = sampled_count.load();
  if (slot == sampled.size()) return;
#if defined(__x86_64__)
  sampled[slot] = static_cast<std::uintptr_t>(registers.gregs[REG_RIP]);
#elif defined(__aarch64__)
  sampled[slot] = registers.pc;
#endif
  sampled_count = slot + 1;
}

// Interrupts this thread ten thousand times a second while it lives.
class SamplingTimer {
 public:
  SamplingTimer() {
    sampled_count = 0;
    struct sigaction action {};
    action.sa_sigaction = record_sample;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(SIGPROF, &action, &previous_);

    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGPROF;
    event._sigev_un._tid = gettid();
    running_ = timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
    constexpr itimerspec kPeriod{.it_interval = {0, 100'000}, .it_value = {0, 100'000}};
    if (running_) timer_settime(timer_, 0, &kPeriod, nullptr);
  }
  SamplingTimer(const SamplingTimer&) = delete;
  SamplingTimer& operator=(const SamplingTimer&) = delete;
  ~SamplingTimer() {
    if (running_) timer_delete(timer_);
    sigaction(SIGPROF, &previous_, nullptr);
  }

  [[nodiscard]] bool wants_more() const { return running_ && sampled_count < sampled.size(); }

 private:
  struct sigaction previous_ {};
  timer_t timer_{};
  bool running_ = false;
};

// Distributions add the version to the name, and the newest knows the most CPUs.
std::optional<std::filesystem::path> find_llvm_mca() {
  for (int version = 30; version >= 11; --version) {
    if (auto found = process::find_program("llvm-mca-" + std::to_string(version))) return found;
  }
  return process::find_program("llvm-mca");
}

std::optional<double> number_after(const std::string& report, std::string_view heading) {
  const std::size_t at = report.find(heading);
  if (at == std::string::npos) return std::nullopt;
  return std::strtod(report.c_str() + at + heading.size(), nullptr);
}

}  // namespace

std::vector<Instruction> parse_disassembly(std::string_view listing,
                                           std::span<const FunctionSymbol> functions) {
  std::vector<Instruction> code;
  std::istringstream lines{std::string(listing)};
  auto function = functions.begin();
  for (std::string line; std::getline(lines, line);) {
    auto instruction = parse_line(line);
    if (!instruction) continue;
    const std::uint64_t address = instruction->address;
    while (function != functions.end() && function->address + function->bytes <= address) {
      ++function;
    }
    if (function == functions.end() || !function->contains(address)) continue;
    const auto target = instruction->target;
    instruction->closes_loop = target && *target <= address && function->contains(*target) &&
                               !is_call_or_address(instruction->text);
    code.push_back(std::move(*instruction));
  }
  return code;
}

std::optional<std::vector<Instruction>> disassemble(const std::filesystem::path& library,
                                                    std::span<const FunctionSymbol> functions) {
  const auto objdump = process::find_program("objdump");
  if (!objdump) return std::nullopt;
  const auto listing = process::run({{*objdump, "-d", "--no-show-raw-insn", library}}, kToolLimit);
  if (!listing.ok()) return std::nullopt;
  return parse_disassembly(listing.out, functions);
}

std::vector<std::uint64_t> sample_addresses(const std::function<void()>& work,
                                            std::uintptr_t offset) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (const SamplingTimer timer;
       timer.wants_more() && std::chrono::steady_clock::now() < give_up;) {
    work();
  }
  std::vector<std::uint64_t> samples(sampled_count);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = sampled[i] - offset;
  return samples;
}

Instructions hottest_loop(Instructions code, std::span<const std::uint64_t> samples) {
  std::vector<std::uint64_t> unclaimed(samples.begin(), samples.end());
  Instructions hottest;
  std::size_t most = 0;
  for (const Instructions loop : loops_shortest_first(code)) {
    const std::size_t claimed = std::erase_if(unclaimed, [&](std::uint64_t address) {
      return loop.front().address <= address && address <= loop.back().address;
    });
    if (claimed > most) {
      most = claimed;
      hottest = loop;
    }
  }
  return hottest;
}

Instructions longest_inner_loop(Instructions code) {
  Instructions longest;
  for (const Instructions loop : loops_shortest_first(code)) {
    const auto closes_loop = [](const Instruction& at) { return at.closes_loop; };
    if (std::count_if(loop.begin(), loop.end(), closes_loop) == 1) longest = loop;
  }
  return longest;
}

std::optional<Prediction> predict(Instructions loop, const std::filesystem::path& folder) {
  const auto llvm_mca = find_llvm_mca();
  if (!llvm_mca || loop.empty()) return std::nullopt;

  const std::filesystem::path file = folder / "loop.s";
  {
    std::ofstream assembly(file);
    assembly << "top:\n";
    for (const Instruction& instruction : loop) {
      // objdump spells padding with prefixes that LLVM's assembler rejects.
      if (instruction.text.find("nop") != std::string::npos) continue;
      assembly << instruction.text << (instruction.target ? "top\n" : "\n");
    }
  }
  const auto report = process::run(
      {{*llvm_mca, "-mcpu=native", "-instruction-info=false", "-resource-pressure=false", file}},
      kToolLimit);
  const auto throughput = number_after(report.out, "Block RThroughput:");
  const auto cycles = number_after(report.out, "Total Cycles:");
  const auto turns = number_after(report.out, "Iterations:");
  // It skips a line that it cannot read, and a prediction for part of the loop would mislead.
  const bool whole = report.ok() && report.err.find("error:") == std::string::npos;
  if (!whole || !throughput || !cycles || !turns) return std::nullopt;
  return Prediction{.throughput = *throughput, .simulated = *cycles / *turns};
}

}  // namespace qkern::bench::compilers
