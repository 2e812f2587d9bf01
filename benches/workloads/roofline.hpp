// This machine's measured limits, and the floor that they put under a row's time.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <qkern/options.hpp>

#include "harness/row.hpp"
#include "support/row_name.hpp"

namespace qkern::bench {

/// The multiply instruction that bounds a kernel. On AVX2: vpmaddwd for exact int8, vpmaddubsw
/// for int4 (and for int8 that may saturate), and the fused multiply-add for f32.
enum class Multiplier { int8, int4, f32, bf16 };

/// The part of the machine that a row may use.
struct Machine {
  Isa isa = Isa::automatic;  ///< automatic: the tier in use. Code built elsewhere: best_isa().
  int threads = 1;           ///< As in Mode.
};

/// Operations a second, a multiply-add counting 2. Measured on first use, in a few milliseconds.
double multiply_ceiling(Multiplier multiplier, Machine machine = {},
                        Ceilings ceilings = Ceilings::remembered);

/// Bytes a second read from the cache level, or memory, that holds `footprint` bytes.
double bandwidth_ceiling(std::size_t footprint, Machine machine = {},
                         Ceilings ceilings = Ceilings::remembered);

/// The larger of operations over the multiply ceiling and bytes over the bandwidth ceiling.
/// `footprint` is the memory that the loop cycles through, where that is not work.bytes.
Floor roofline(Work work, Multiplier multiplier, Machine machine = {},
               std::optional<std::size_t> footprint = {});

/// Lets the ceiling of memory be measured on `block`, if that overflows the caches, and so spares
/// the probe a buffer of its own. The block is 64-byte aligned and outlives every row.
void lend_to_bandwidth_probe(std::span<const std::byte> block);

}  // namespace qkern::bench
