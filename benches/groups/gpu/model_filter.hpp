#pragma once

#include <string>
#include <string_view>

#include "harness/group.hpp"

namespace qkern::bench {

/// Whether the filter takes this gpu/gguf/ row along with the CPU's gguf/ rows. --model does so on
/// any machine, which is no reason to warn of a missing device.
inline bool comes_with_cpu_rows(const Registry& registry, const std::string& name) {
  return name.starts_with("gpu/gguf/") && registry.selects(name) &&
         registry.selects(name.substr(std::string_view("gpu/").size()));
}

}  // namespace qkern::bench
