// A weight row's way between a file, floats and a panel, for each kind of format. The members are
// those of FormatTable.
#pragma once

#include <algorithm>

#include "qkern/base/kernel.hpp"
#include "qkern/format/file_blocks.hpp"
#include "qkern/format/floats.hpp"
#include "qkern/format/packing.hpp"
#include "qkern/format/quantizers/rounding.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Formats that a file stores in blocks.
template <class F>
struct RowCodec {
  static constexpr float kLimit = F::Quantizer::template kLimit<F>;

  static size_t find_non_finite(const std::byte* file_row, size_t cols) noexcept {
    for (size_t block = 0; block < cols / F::kDepth; ++block) {
      if (!has_finite_scales<F>(file_row + block * F::kFileBytes)) return block;
    }
    return SIZE_MAX;
  }

  static void pack(const std::byte* file_row, const Panels& panels, size_t row) noexcept {
    pack_blocks(panels, row, [file_row](size_t index, Block<F>& block) {
      read_block(file_row + index * F::kFileBytes, block);
    });
  }

  static void quantize(const float* values, const QuantizeKernels& /*kernels*/,
                       const Panels& panels, size_t row) noexcept {
    pack_blocks(panels, row, [values](size_t index, Block<F>& block) {
      F::Quantizer::quantize(values + index * F::kDepth, block);
      drop_if_worse_than_zeros(values + index * F::kDepth, block);
    });
  }

  static void unpack(const Panels& panels, size_t row, std::byte* file_row) noexcept {
    for (size_t col = 0; col < panels.cols; col += F::kDepth, file_row += F::kFileBytes) {
      write_block(unpack_block<F>(panels, row, col), file_row);
    }
  }

 private:
  /// Only a scale at the end of f16's range is coarse enough for that.
  static void drop_if_worse_than_zeros(const float* values, Block<F>& block) noexcept {
    if (F::Scales::kType != ScaleType::half || !is_subnormal_half(block.scale_bits)) return;
    double excess = 0;
    for (size_t i = 0; i < F::kDepth; ++i) {
      const double weight = block.weight(i);
      excess += weight * (weight - 2.0 * values[i]);
    }
    if (excess > 0) block.scale_bits = block.minimum_bits = 0;
  }

  template <class Fill>
  static void pack_blocks(const Panels& panels, size_t row, const Fill& fill) noexcept {
    std::byte* const first = panels.block(row, 0);
    Block<F> block{};
    for (size_t index = 0, count = panels.cols / F::kDepth; index < count; ++index) {
      fill(index, block);
      PackedBlock<F>::pack(block, first + index * PackedBlock<F>::kBytes, row % kPanelRows);
    }
  }
};

template <RowScaled F>
struct RowCodec<F> {
  static constexpr float kLimit = float_from_bits(kInfinityBits);

  static size_t find_non_finite(const std::byte* file_row, size_t /*cols*/) noexcept {
    return is_finite(read_unaligned<float>(file_row)) ? SIZE_MAX : 0;
  }

  static void pack(const std::byte* file_row, const Panels& panels, size_t row) noexcept {
    panels.scales[row] = read_unaligned<float>(file_row);
    pack_chunks(panels, row, [file_row](size_t col, size_t count, int8_t* out) {
      F::read(file_row + sizeof(float) + col * F::Codes::kBits / 8, count, out);
    });
  }

  static void quantize(const float* values, const QuantizeKernels& kernels, const Panels& panels,
                       size_t row) noexcept {
    const Scale scale =
        symmetric_scale(kernels.largest_magnitude(values, panels.cols), kHighestValue<F>);
    panels.scales[row] = scale.scale;
    pack_chunks(panels, row, [&](size_t col, size_t count, int8_t* out) {
      kernels.to_int8(values + col, count, scale.inverse, out);
    });
  }

  static void unpack(const Panels& panels, size_t row, std::byte* file_row) noexcept {
    write_unaligned(file_row, panels.scales[row]);
    unpack_values(panels, row, file_row + sizeof(float));
  }

  static void unpack_values(const Panels& panels, size_t row, std::byte* out) noexcept {
    for_each_value<F>(panels, row, [out](size_t col, int8_t value) { F::write(out, col, value); });
  }

 private:
  template <class Fill>
  static void pack_chunks(const Panels& panels, size_t row, const Fill& fill) noexcept {
    constexpr size_t kChunk = 1024;
    for (size_t col = 0; col < panels.cols; col += kChunk) {
      int8_t values[kChunk];
      const size_t count = std::min(kChunk, panels.cols - col);
      fill(col, count, values);
      pack_values<F>(values, count, panels, row, col);
    }
  }
};

template <Float F>
struct RowCodec<F> {
  using Bits = typename F::Bits;
  static constexpr float kLimit = F::kLimit;

  static size_t find_non_finite(const std::byte* file_row, size_t cols) noexcept {
    const auto is_bad = [file_row](size_t col) {
      return (read_unaligned<Bits>(file_row + col * sizeof(Bits)) & F::kNotFinite) == F::kNotFinite;
    };
    size_t col = 0;
    for (; col + kGroupDepth <= cols; col += kGroupDepth) {
      Bits bad = 0;
      for (size_t i = 0; i < kGroupDepth; ++i) bad |= is_bad(col + i);
      if (bad != 0) break;
    }
    for (; col < cols; ++col) {
      if (is_bad(col)) return col;
    }
    return SIZE_MAX;
  }

  static void pack(const std::byte* file_row, const Panels& panels, size_t row) noexcept {
    pack_each(panels, row, [file_row](size_t col) {
      return read_unaligned<Bits>(file_row + col * sizeof(Bits));
    });
  }

  static void quantize(const float* values, const QuantizeKernels& /*kernels*/,
                       const Panels& panels, size_t row) noexcept {
    pack_each(panels, row, [values](size_t col) { return F::from_float(values[col]); });
  }

  static void unpack(const Panels& panels, size_t row, std::byte* file_row) noexcept {
    const std::byte* from = first_float<F>(panels, row);
    for (size_t col = 0; col < panels.cols; ++col) {
      std::memcpy(file_row + col * sizeof(Bits), from + col * kFloatLineBytes<F>, sizeof(Bits));
    }
  }

 private:
  template <class Get>
  static void pack_each(const Panels& panels, size_t row, const Get& bits_at) noexcept {
    std::byte* const to = first_float<F>(panels, row);
    const size_t cols = panels.cols;
    QKERN_UNROLL_BY(4)
    for (size_t col = 0; col < cols; ++col)
      write_unaligned(to + col * kFloatLineBytes<F>, bits_at(col));
    for (size_t col = cols; col % kGroupDepth != 0; ++col) {
      write_unaligned(to + col * kFloatLineBytes<F>, Bits{0});
    }
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
