// The functions of an ELF file, from its symbol table.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace qkern::bench {

struct FunctionSymbol {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] bool contains(std::uint64_t at) const { return at - address < bytes; }
};

/// Ascending by address, without aliases or the C runtime's unsized stubs. Empty if the file is
/// stripped, unreadable or not 64-bit ELF.
std::vector<FunctionSymbol> read_functions(const std::filesystem::path& file);

/// How far the loader moved the program or library that holds `code` from its addresses on disk.
std::uintptr_t load_offset(const void* code);

/// The size of one of this program's functions; nothing if the program is stripped.
std::optional<std::uint64_t> own_function_bytes(const void* function);

}  // namespace qkern::bench
