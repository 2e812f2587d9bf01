// Loops of one instruction, which show the most that a tier's multiplier or loads can do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <qkern/options.hpp>

namespace qkern::bench {

struct MultiplyProbe {
  std::string_view instruction;
  std::uint64_t operations_per_round;  ///< A multiply-add is 2.
  void (*run)(std::uint64_t rounds);
};

struct ReadProbe {
  static constexpr std::size_t kStride = 512;

  std::string_view instruction;
  /// `data` is 64-byte aligned, and `bytes` a positive multiple of kStride.
  void (*run)(const std::byte* data, std::size_t bytes);
};

struct Probes {
  MultiplyProbe int8;
  MultiplyProbe int4;
  MultiplyProbe f32;
  ReadProbe read;
  MultiplyProbe bf16 = f32;  ///< It runs only where Activations::bf16 does.
};

/// The reference and portable tiers get the widest instructions that the build's flags allow.
const Probes& probes_for(Isa isa);

}  // namespace qkern::bench
