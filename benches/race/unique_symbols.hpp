// GCC marks a C++ library's inline variables, and the statics of its inline functions, as *unique*.
// The loader then gives every library the first one's, even under RTLD_LOCAL. So of two builds of
// one plug-in, the second would run the first's kernels.
#pragma once

#include <filesystem>

namespace qkern::bench::versus {

/// The path to load: `library` itself, unless it shares a unique symbol of its own with one that
/// was given earlier. Then it is that of a copy in memory, in which those symbols are ordinary.
std::filesystem::path apart_from_earlier_libraries(const std::filesystem::path& library);

}  // namespace qkern::bench::versus
