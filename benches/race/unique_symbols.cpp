#include "race/unique_symbols.hpp"

#include <elf.h>
#include <sys/mman.h>

#include <cstring>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <string_view>

#include "support/usage_error.hpp"

namespace qkern::bench::versus {
namespace {

// Zeros if it does not lie within the file, which the loader will then refuse in its own words.
template <class T>
T read_at(const std::string& file, std::size_t offset) {
  T value{};
  if (offset <= file.size() && sizeof value <= file.size() - offset)
    std::memcpy(&value, &file[offset], sizeof value);
  return value;
}

// The standard library's are the same in every build, and are meant to be shared.
bool is_standard(std::string_view mangled) {
  const std::size_t name = mangled.find_first_not_of("_ZGVNK");
  return name != std::string_view::npos && mangled.substr(name).starts_with("St");
}

// Makes the file's own unique symbols weak, and returns their names.
std::set<std::string> weaken_unique_symbols(std::string& file) {
  std::set<std::string> names;
  if (!file.starts_with(ELFMAG)) return names;
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  const auto section = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_DYNSYM || table.sh_size > file.size()) continue;
    for (std::size_t at = table.sh_offset; at < table.sh_offset + table.sh_size;
         at += sizeof(Elf64_Sym)) {
      auto symbol = read_at<Elf64_Sym>(file, at);
      const std::size_t name = section(table.sh_link).sh_offset + symbol.st_name;
      if (ELF64_ST_BIND(symbol.st_info) != STB_GNU_UNIQUE || name >= file.size() ||
          is_standard(&file[name]))
        continue;
      names.emplace(&file[name]);
      symbol.st_info =
          static_cast<unsigned char>(ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info)));
      std::memcpy(&file[at], &symbol, sizeof symbol);
    }
  }
  return names;
}

}  // namespace

std::filesystem::path apart_from_earlier_libraries(const std::filesystem::path& library) {
  static std::set<std::string> taken;
  std::error_code absent;
  std::ostringstream contents;
  std::ifstream stream;
  if (std::filesystem::is_regular_file(library, absent)) stream.open(library, std::ios::binary);
  if (stream.peek() != ELFMAG0) return library;
  contents << stream.rdbuf();
  std::string file = std::move(contents).str();

  std::set<std::string> names = weaken_unique_symbols(file);
  taken.merge(names);  // leaves those that were there already
  if (names.empty()) return library;

  // It stays open, since the loader knows a library by its path.
  const std::string copy =
      "/proc/self/fd/" + std::to_string(memfd_create(library.filename().c_str(), MFD_CLOEXEC));
  if (!(std::ofstream(copy, std::ios::binary) << file << std::flush)) {
    throw UsageError("shares the symbol " + *names.begin() +
                     " with an earlier library; build it with -fvisibility=hidden");
  }
  return copy;
}

}  // namespace qkern::bench::versus
