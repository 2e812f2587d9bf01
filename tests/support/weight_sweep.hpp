// Weights of every size and offset that a quantizer may meet.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "support/random.hpp"

namespace qkern::test {

struct Bell {
  float mean;
  float deviation;

  [[nodiscard]] std::vector<float> draw(std::size_t count, Random& random) const {
    std::vector<float> values = random.gaussians(count, deviation);
    for (float& value : values) value += mean;
    return values;
  }
};

// From far below f16's range to 100, around zero and up to 10,000 deviations from it.
inline std::vector<Bell> weight_sweep(float step) {
  std::vector<Bell> bells;
  for (const float offset : {0.0f, -1.0f, 1.0f, -10.0f, 10.0f, -100.0f, 100.0f, -1e4f}) {
    for (int i = 0; i < static_cast<int>(24 / std::log(step)); ++i) {
      const float deviation =
          1e-8f * std::pow(step, static_cast<float>(i)) / std::max(1.0f, std::fabs(offset));
      bells.push_back({offset * deviation, deviation});
    }
  }
  return bells;
}

}  // namespace qkern::test
