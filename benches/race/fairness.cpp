#include "race/fairness.hpp"

#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>
#include <utility>

namespace qkern::bench::versus {
namespace {

std::vector<std::string> words_of(std::istream&& text) {
  return {std::istream_iterator<std::string>(text), {}};
}

bool has_word(const std::vector<std::string>& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

std::vector<std::string> linux_cpu_flags() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("flags") || line.starts_with("Features")) {
      return words_of(std::istringstream(line));
    }
  }
  return {};
}

bool all_get_huge_pages() {
  const auto setting = words_of(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"));
  const char* tunables = std::getenv("GLIBC_TUNABLES");
  const bool malloc_asks = tunables != nullptr &&
                           std::strstr(tunables, "glibc.malloc.hugetlb=1") != nullptr &&
                           strverscmp(gnu_get_libc_version(), "2.35") >= 0;
  return has_word(setting, "[always]") || (has_word(setting, "[madvise]") && malloc_asks);
}

class NoHugePages {
 public:
  NoHugePages() { prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L); }
  NoHugePages(const NoHugePages&) = delete;
  NoHugePages& operator=(const NoHugePages&) = delete;
  ~NoHugePages() { prctl(PR_SET_THP_DISABLE, before_, 0L, 0L, 0L); }

 private:
  long before_ = prctl(PR_GET_THP_DISABLE, 0L, 0L, 0L, 0L);
};

}  // namespace

std::vector<std::string> cpu_instructions() {
  constexpr std::array<std::pair<const char*, const char*>, 8> kNames{
      {{"avx2", "AVX2"},
       {"avx_vnni", "AVX_VNNI"},
       {"avx512f", "AVX512"},
       {"avx512_vnni", "AVX512_VNNI"},
       {"avx512_bf16", "AVX512_BF16"},
       {"amx_int8", "AMX_INT8"},
       {"asimddp", "DOTPROD"},
       {"i8mm", "MATMUL_INT8"}}};
  static const std::vector<std::string> kFlags = linux_cpu_flags();
  std::vector<std::string> names;
  for (const auto& [flag, name] : kNames) {
    if (has_word(kFlags, flag)) names.emplace_back(name);
  }
  return names;
}

bool cpu_has(const std::string& instructions) {
  return has_word(cpu_instructions(), instructions);
}

std::string unlimited_note(Isa isa, Isa best, bool avx512) {
  // qkern has no tier for AVX-512 without VNNI, but the peers do.
  const bool widest = isa == best && (!avx512 || isa == Isa::avx512_vnni || isa == Isa::amx);
  return widest ? "" : fmt::format(", cannot be limited to {}", isa_name(isa));
}

std::string instruction_notes(const char* built_for, const std::vector<std::string>& cpu) {
  if (built_for == nullptr) return unlimited_note(default_isa());
  const std::vector<std::string> built = words_of(std::istringstream(built_for));
  std::string lacking;
  bool beyond_avx2 = false;
  for (const std::string& name : cpu) {
    const bool superseded = name == "AVX_VNNI" && has_word(built, "AVX512_VNNI");
    if (!has_word(built, name) && !superseded) lacking += ' ' + name;
    beyond_avx2 |= has_word(built, name) && name != "AVX2";
  }
  return (lacking.empty() ? "" : ", LACKS this CPU's" + lacking + " and so is not at its best") +
         (beyond_avx2 || default_isa() != Isa::avx2 ? unlimited_note(default_isa()) : "");
}

std::shared_ptr<void> equal_pages() {
  static const bool kAlreadyEqual = all_get_huge_pages();
  static std::weak_ptr<void> held;
  std::shared_ptr<void> hold = held.lock();
  if (!hold && !kAlreadyEqual) held = hold = std::make_shared<NoHugePages>();
  return hold;
}

std::string huge_pages_note() {
  return all_get_huge_pages() ? "for every lane" : "for no lane";
}

}  // namespace qkern::bench::versus
