// What a row that times matmul needs to know of a format.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <qkern/weights.hpp>

#include "workloads/roofline.hpp"
#include "workloads/shapes.hpp"

namespace qkern::bench {

/// Those of f32 and int8 that the format really uses.
std::vector<Activations> activations_for(Format format);

/// int8_row or bf16, if the format really uses one at this depth and on this tier.
std::optional<Activations> coarse_activations_for(Format format, std::size_t k, Isa isa);

/// "f32", "a8", "a8row" or "bf16"
std::string_view activations_name(Activations activations);

/// "q4_k_a8"
std::string kernel_name(Format format, Activations activations);

/// Everything that matmul reads or writes.
Work matmul_work(Format format, Shape shape);

Multiplier matmul_multiplier(Format format, Activations activations);

/// Requires a sample of the rows to be what the reference tier makes of `bytes`. Products are
/// checked against the packed values, so this ties them to their source.
void check_against_bytes(const Weights& weights, std::span<const std::byte> bytes);

}  // namespace qkern::bench
