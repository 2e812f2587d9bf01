// The int8 matrix instructions, as data. Each computes sums[16, cols] += a[16, depth] * b[cols,
// depth]^T across a wavefront, and they differ only in which lane holds what.
#pragma once

#include <cstdint>
#include <string_view>

namespace qkern::gpu::kernels {

enum class MatrixInstruction { none, mfma_k16, mfma_k32, wmma_gfx11, wmma_gfx12, mma_k32 };

inline constexpr unsigned kFragmentRows = 16;
inline constexpr unsigned kMostFragmentWords = 4;
inline constexpr unsigned kMostFragmentSums = 8;

// A lane's share of one operand: four int8 values a word.
struct Fragment {
  std::uint32_t words[kMostFragmentWords];
};

// How a coordinate grows with the lane and the register.
struct Strides {
  unsigned lane_in_team;
  unsigned team;
  unsigned odd_register;
  unsigned register_pair;
};

// Where a lane's registers lie in a matrix. An operand's columns count words.
struct Placement {
  unsigned registers;
  Strides row;
  Strides col;
};

struct FragmentLayout {
  unsigned lanes;
  unsigned team_lanes;
  unsigned cols;
  unsigned depth_words;
  Placement a;
  Placement b;
  Placement sums;

  [[nodiscard]] constexpr unsigned at(Strides by, unsigned lane, unsigned reg) const {
    return lane % team_lanes * by.lane_in_team + lane / team_lanes * by.team +
           reg % 2 * by.odd_register + reg / 2 * by.register_pair;
  }
};

// On AMD a lane holds consecutive words of one row of each operand, and sums of one column.
constexpr FragmentLayout amd_layout(unsigned lanes, unsigned depth_words, unsigned lane_words,
                                    Strides sum_rows) {
  constexpr Strides kOwn{1, 0, 0, 0};
  const Placement operand{lane_words, kOwn, {0, lane_words % depth_words, 1, 2}};
  return {lanes, 16, 16, depth_words, operand, operand, {16 * 16 / lanes, sum_rows, kOwn}};
}

constexpr FragmentLayout layout_of(MatrixInstruction instruction) {
  switch (instruction) {
    case MatrixInstruction::mfma_k32:
      return amd_layout(64, 8, 2, {0, 4, 1, 2});
    case MatrixInstruction::wmma_gfx11:  // both halves of the wavefront hold whole rows
      return amd_layout(32, 4, 4, {0, 1, 2, 4});
    case MatrixInstruction::wmma_gfx12:
      return amd_layout(32, 4, 2, {0, 8, 1, 2});
    case MatrixInstruction::mma_k32:
      return {.lanes = 32,
              .team_lanes = 4,
              .cols = 8,
              .depth_words = 8,
              .a = {4, {0, 1, 8, 0}, {1, 0, 0, 4}},
              .b = {2, {0, 1, 0, 0}, {1, 0, 4, 0}},
              .sums = {4, {0, 1, 0, 8}, {2, 0, 1, 0}}};
    default:
      return amd_layout(64, 4, 1, {0, 4, 1, 2});
  }
}

// What code compiled for that architecture has. hip_device.hpp makes the same choice by macros.
constexpr MatrixInstruction matrix_instruction_of(std::string_view architecture) {
  if (architecture == "gfx908" || architecture == "gfx90a") return MatrixInstruction::mfma_k16;
  if (architecture == "gfx942" || architecture == "gfx950") return MatrixInstruction::mfma_k32;
  if (architecture.starts_with("gfx11")) return MatrixInstruction::wmma_gfx11;
  if (architecture.starts_with("gfx120")) return MatrixInstruction::wmma_gfx12;
  constexpr std::string_view kAmpere = "sm_80";
  if (architecture.starts_with("sm_") &&
      (architecture.size() > kAmpere.size() || architecture >= kAmpere)) {
    return MatrixInstruction::mma_k32;
  }
  return MatrixInstruction::none;
}

// The fp16 GEMM has a tile only for MFMA.
constexpr bool has_half_twin(MatrixInstruction instruction) {
  return instruction == MatrixInstruction::mfma_k16 || instruction == MatrixInstruction::mfma_k32;
}

}  // namespace qkern::gpu::kernels
