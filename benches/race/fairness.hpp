// What can make a race unequal, and how it is evened out or told.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <qkern/options.hpp>

namespace qkern::bench::versus {

/// The CPU's instructions that matter to a quantized product, as <qkern/plugin.h> names them.
std::vector<std::string> cpu_instructions();

bool cpu_has(const std::string& instructions);

/// The caveat for a library that picks its own instructions; empty if qkern uses the CPU's widest.
std::string unlimited_note(Isa isa, Isa best = best_isa(), bool avx512 = cpu_has("AVX512"));

/// The caveats for a library built for these instructions, or for any if that is null.
std::string instruction_notes(const char* built_for,
                              const std::vector<std::string>& cpu = cpu_instructions());

/// qkern asks for huge pages and most libraries do not. Unless everyone gets them anyway, nobody
/// does while the result is held.
std::shared_ptr<void> equal_pages();

/// Says which of the two it is.
std::string huge_pages_note();

}  // namespace qkern::bench::versus
