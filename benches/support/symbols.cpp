#include "support/symbols.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <cstring>
#include <fstream>
#include <map>

namespace qkern::bench {
namespace {

// Empty if the file is too short.
template <class Record>
std::vector<Record> read_records(std::ifstream& in, std::uint64_t offset, std::size_t count) {
  std::vector<Record> records(count);
  in.seekg(static_cast<std::streamoff>(offset));
  in.read(reinterpret_cast<char*>(records.data()),
          static_cast<std::streamsize>(count * sizeof(Record)));
  if (!in) records.clear();
  return records;
}

}  // namespace

std::vector<FunctionSymbol> read_functions(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  const auto header = read_records<Elf64_Ehdr>(in, 0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      header[0].e_ident[EI_CLASS] != ELFCLASS64) {
    return {};
  }
  std::map<std::uint64_t, std::uint64_t> sizes;
  for (const auto& section : read_records<Elf64_Shdr>(in, header[0].e_shoff, header[0].e_shnum)) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const std::size_t count = section.sh_size / sizeof(Elf64_Sym);
    for (const auto& symbol : read_records<Elf64_Sym>(in, section.sh_offset, count)) {
      const bool defined = symbol.st_shndx != SHN_UNDEF && symbol.st_size > 0;
      if (defined && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) {
        sizes[symbol.st_value] = symbol.st_size;
      }
    }
  }
  std::vector<FunctionSymbol> functions;
  functions.reserve(sizes.size());
  for (const auto& [address, bytes] : sizes) functions.push_back({address, bytes});
  return functions;
}

std::uintptr_t load_offset(const void* code) {
  Dl_info info;
  void* map = nullptr;
  if (dladdr1(code, &info, &map, RTLD_DL_LINKMAP) == 0) return 0;
  return static_cast<const link_map*>(map)->l_addr;
}

std::optional<std::uint64_t> own_function_bytes(const void* function) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(function) - load_offset(function);
  for (const FunctionSymbol& symbol : read_functions("/proc/self/exe")) {
    if (symbol.address == address) return symbol.bytes;
  }
  return std::nullopt;
}

}  // namespace qkern::bench
