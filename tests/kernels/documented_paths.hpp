// Which kernels and activations the manual says that a product gets.
#pragma once

#include <vector>

#include "kernels/format_samples.hpp"

namespace qkern::test {

// What the manual says that a product makes of `asked`, for k up to 131,071.
Activations documented_activations(Isa isa, Format format, Activations asked);

// What the manual says that those activations are worth, for rows of `k`.
std::vector<float> as_activations(Activations used, span<const float> a, size_t k);

// Whether the last product was the work of this tier, or of the one that it extends, with the
// documented activations.
testing::AssertionResult ran_on(Isa isa, Format format, Activations activations);

}  // namespace qkern::test
