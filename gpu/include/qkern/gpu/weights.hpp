// Int8Weights, Int4Weights and BlockInt4Weights: as on the CPU, each is Weights in one format.
#pragma once

#include <cstddef>

#include <qkern/base/config.hpp>
#include <qkern/gpu/formats.hpp>

namespace qkern {
class QKERN_VERSIONED Int8Weights;       // <qkern/int8.hpp>
class QKERN_VERSIONED Int4Weights;       // <qkern/int4.hpp>
class QKERN_VERSIONED BlockInt4Weights;  // <qkern/int4.hpp>
}  // namespace qkern

namespace qkern::gpu {

// Its members are those of Weights.
template <class HostWeights>
class DeviceWeights : public Weights {
 public:
  explicit DeviceWeights(const HostWeights& weights, WeightArena* arena = nullptr)
      : Weights(static_cast<const qkern::Weights&>(weights), arena) {}

  static std::size_t bytes_needed(std::size_t rows, std::size_t cols) {
    return HostWeights::bytes_needed(rows, cols);
  }
};

using Int8Weights = DeviceWeights<qkern::Int8Weights>;
using Int4Weights = DeviceWeights<qkern::Int4Weights>;
using BlockInt4Weights = DeviceWeights<qkern::BlockInt4Weights>;

}  // namespace qkern::gpu
