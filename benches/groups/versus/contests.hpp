// The problems that lanes are offered.
#pragma once

#include <span>
#include <vector>

#include "race/lane.hpp"

namespace qkern::bench::versus {

/// One product, or all of a model's, for a lane and a mode yet to be chosen.
struct Contest {
  RowName name;
  std::vector<Product> products;
  bool users_shape;
};

/// From --model, --shapes and --batch, or else the usual shapes. A K need not suit its format.
std::vector<Contest> format_contests(std::span<const Format> formats);

/// Those of the exact int8 product, the int4 classes and the layer norm.
std::vector<Contest> class_contests();

/// Whether the row is in the short run of --targets-only, on the tier with this name.
bool is_key_row(const RowName& row, std::string_view isa);

/// How a lane of the int8 product holds its activations and its sums.
enum class Int8Types {
  s8_to_s32,
  u8_to_s32,      ///< The activations are offset by 128.
  u8_to_raw_s32,  ///< The sums still hold that offset's part, which an engine folds into its bias.
  s8_to_s8
};

Lane int8_lane(const std::string& name, Int8Types types, double most_error, Multiplier multiplier);
Lane int4_lane(const std::string& name, const char* subject, const std::string& kernel,
               Accuracy accuracy);
Lane norm_lane(const std::string& name, const std::string& kernel);

/// Gives the lane random weights in this format, whatever the contest's are.
Lane on_own_weights(Lane lane, Format format);

}  // namespace qkern::bench::versus
