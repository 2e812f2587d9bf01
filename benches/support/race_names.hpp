// The subjects, lanes and counters of versus/ rows, which those who race and report both need.
#pragma once

#include <string_view>

#include "support/row_name.hpp"

namespace qkern::bench::versus {

inline constexpr const char* kGroup = "versus";

// The subjects that are not a weight format. kInt4 quantizes its activations; kInt4F32 does not.
inline constexpr const char* kInt8 = "int8";
inline constexpr const char* kInt4 = "int4_a8";
inline constexpr const char* kInt4F32 = "int4_f32";
inline constexpr const char* kNorm = "layer_norm";
inline constexpr const char* kWholeModel = "products";

// qkern's lanes for a format: with int8 activations, with int8_row, and with bf16.
inline constexpr const char* kOurLane = "qkern";
inline constexpr const char* kRowLane = "qkern_row";
inline constexpr const char* kBf16Lane = "qkern_bf16";
inline constexpr const char* kBlockLane = "qkern_block";  ///< Of the int4 subjects.

// Counters. A paired one comes with two more that end in _low and _high.
inline constexpr const char* kShareCounter = "bandwidth_share";
inline constexpr const char* kLosslessErrorCounter = "lossless_error";
inline constexpr const char* kBitsCounter = "bits_per_weight";

inline bool is_format(std::string_view subject) {
  return subject != kInt8 && subject != kInt4 && subject != kInt4F32 && subject != kNorm &&
         subject != kWholeModel;
}

/// Whether others are measured against it. A plug-in's lane never is, whatever its name.
inline bool is_ours(const RowName& row) {
  return row.lane == kOurLane || row.lane == kRowLane || row.lane == kBf16Lane ||
         (row.lane == kBlockLane && (row.subject == kInt4 || row.subject == kInt4F32));
}

/// The counter that has a rival's time over that of one of qkern's lanes.
inline const char* ratio_counter(std::string_view our_lane) {
  return our_lane == kRowLane ? "row_ratio" : our_lane == kBf16Lane ? "bf16_ratio" : "ratio";
}

}  // namespace qkern::bench::versus
