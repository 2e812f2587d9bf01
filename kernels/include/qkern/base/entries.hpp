// The entry points: all that the public headers ask of the library. Each checks its arguments, in
// the name of the public `function`. impl/ defines them, inline or once in qkern::compiled.
#pragma once

#include <memory_resource>
#include <optional>
#include <span>

#include "qkern/base/packed_matrix.hpp"

namespace qkern {

/// out (+)= scale * product + bias.
struct QKERN_VERSIONED Output {
  std::span<const float> bias = {};  ///< one a weight row, or none
  float scale = 1;
  bool accumulate = false;  ///< add to what out holds
  std::size_t stride = 0;   ///< between rows of out; 0 means the weights' rows()
};

/// Which experts each token goes to.
struct QKERN_VERSIONED Routing {
  std::span<const std::int32_t>
      experts;                  ///< [m, used]; one may repeat, and -1 gives a row of zeros
  std::size_t used;             ///< experts a token
  bool row_per_choice = false;  ///< a is [m, used, cols], as for a down projection; else [m, cols]
  std::size_t stride = 0;       ///< between tokens' choices; 0 means `used`
};

namespace detail {
inline namespace QKERN_RELEASE {

/// One matrix of a product with f32 output.
struct FloatTarget {
  const PackedMatrix* weights;
  std::span<float> out;
  Output output;
};

/// A caller's list, in whatever form it has.
template <class Item>
struct List {
  const void* items;
  size_t count;
  Item (*at)(const void* items, size_t index) noexcept;

  [[nodiscard]] QKERN_MEMBER Item operator[](size_t index) const noexcept {
    return at(items, index);
  }
};

using FloatTargets = List<FloatTarget>;
using Experts = List<const PackedMatrix&>;

/// What the public function calls itself and its arguments.
struct ProductNames {
  const char* function;
  const char* a = "a";
  const char* scale = "output.scale";
  const char* out = "out";
};

/// The activations of a product with f32 output.
struct FloatInput {
  std::span<const float> values;
  size_t m;
  size_t stride = 0;  ///< 0 means the weights' cols()
  /// Set for activations that are already quantized, whose rows are exactly `stride` long.
  /// `values` may then be empty.
  std::optional<std::span<const QuantizedGroup>> quantized = {};
};

/// The arguments that every exact product has.
struct ExactOperands {
  std::span<const int8_t> a;
  float a_scale;
  size_t m;
  std::span<const int32_t> bias;
  std::span<int32_t> out;
};

/// Row-major int8 weights, as the caller holds them.
struct PlainOperand {
  std::span<const int8_t> b;
  std::span<const float> b_scales;
  size_t rows;
  size_t cols;
};

/// The arguments that every factory of weights has.
struct Packing {
  const char* function;
  const FormatTable& table;
  size_t rows;
  size_t cols;
  Options options;
  std::pmr::memory_resource* resource;
  std::optional<std::span<std::byte>> memory = {};  ///< the caller's, in place of the resource's
};

enum class NormInput { one_row, whole_rows };

/// The arguments that both norms have.
struct NormCall {
  const char* function;
  NormInput input;
  std::span<const float> x;
  std::span<const float> gamma;
  float eps;
  std::span<float> out;
  const Options& options;
  QuantizedGroup* groups = nullptr;  ///< if set, each row is also quantized while it is in cache
};

}  // namespace QKERN_RELEASE

inline namespace QKERN_ENTRIES {

template <Format kFormat>
const FormatTable& format_table() noexcept;

QKERN_LINKAGE int most_own_threads() noexcept;

QKERN_LINKAGE PackedMatrix pack_bytes(const Packing& packing, std::span<const std::byte> data);
QKERN_LINKAGE PackedMatrix pack_floats(const Packing& packing, std::span<const float> w);
QKERN_LINKAGE PackedMatrix pack_int8(const Packing& packing, std::span<const int8_t> b,
                                     std::span<const float> b_scales);

QKERN_LINKAGE void multiply(const ProductNames& names, const FloatTargets& targets,
                            const FloatInput& input, Options options);
QKERN_LINKAGE void multiply_experts(const Experts& experts, const Routing& routing,
                                    const FloatInput& input, std::span<float> out, Options options);
QKERN_LINKAGE void multiply_exactly(const char* function, const PlainOperand& weights,
                                    const ExactOperands& operands, Options options);
QKERN_LINKAGE void multiply_exactly(const char* function, const PackedMatrix& weights,
                                    const ExactOperands& operands, Options options);

QKERN_LINKAGE void normalize_layers(const NormCall& call, std::span<const float> beta);
QKERN_LINKAGE void normalize_by_rms(const NormCall& call);
QKERN_LINKAGE void copy_and_quantize(const char* function, std::span<const float> a, size_t cols,
                                     std::span<float> out, QuantizedGroup* groups, Options options);
QKERN_LINKAGE void quantize_rows(const char* function, const FloatInput& input, size_t cols,
                                 std::span<QuantizedGroup> groups, Options options);

QKERN_LINKAGE float quantize_to_nibbles(std::span<const float> values, std::span<uint8_t> packed,
                                        Options options);
QKERN_LINKAGE void dequantize_nibbles(std::span<const uint8_t> packed, float scale, size_t count,
                                      std::span<float> out, Options options);

}  // namespace QKERN_ENTRIES
}  // namespace detail
}  // namespace qkern
