// Activations that are quantized once for several products.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "qkern/base/checks.hpp"
#include "qkern/base/entries.hpp"
#include "qkern/options.hpp"

#if !defined(QKERN_COMPILED)
#include "qkern/impl/rows.hpp"
#endif

namespace qkern {

/// Rows as Activations::int8 would quantize them, and as they are, for weights in a float format.
/// Its memory only grows, so a warm `assign` allocates nothing. One that throws changes nothing.
class QuantizedActivations {
 public:
  QKERN_MEMBER QuantizedActivations() = default;
  QKERN_COPYABLE(QuantizedActivations);

  /// Takes a[m, cols].
  QKERN_MEMBER void assign(std::span<const float> a, std::size_t m, std::size_t cols,
                           Options options = {}) {
    const detail::Checks check("QuantizedActivations::assign");
    a = check.at_least("a", a, check.product("m * cols", m, cols));
    fill(m, cols, [&](std::span<float> out, detail::QuantizedGroup* groups) {
      detail::copy_and_quantize(check.function(), a, cols, out, groups, options);
    });
  }

  /// Takes what rms_norm_rows would write.
  QKERN_MEMBER void assign_rms_norm(std::span<const float> x, std::span<const float> gamma,
                                    float eps, Options options = {}) {
    assign_norm("QuantizedActivations::assign_rms_norm", x, gamma, eps, options,
                detail::normalize_by_rms);
  }

  /// Takes what layer_norm_rows would write.
  QKERN_MEMBER void assign_layer_norm(std::span<const float> x, std::span<const float> gamma,
                                      std::span<const float> beta, float eps,
                                      Options options = {}) {
    assign_norm("QuantizedActivations::assign_layer_norm", x, gamma, eps, options,
                [beta](const detail::NormCall& call) { detail::normalize_layers(call, beta); });
  }

  [[nodiscard]] QKERN_MEMBER std::size_t rows() const noexcept {
    return is_moved_from() ? 0 : rows_;
  }
  [[nodiscard]] QKERN_MEMBER std::size_t cols() const noexcept { return cols_; }

  /// The rows before quantizing.
  [[nodiscard]] QKERN_MEMBER std::span<const float> values() const noexcept {
    return {reinterpret_cast<const float*>(storage_.data()), rows() * cols_};
  }

  /// For the kernels; not part of the public interface.
  [[nodiscard]] QKERN_MEMBER detail::FloatInput input() const noexcept {
    const auto* groups =
        reinterpret_cast<const detail::QuantizedGroup*>(values().data() + values().size());
    return {values(), rows(), cols_, std::span(groups, group_count(rows(), cols_))};
  }

 private:
  [[nodiscard]] QKERN_MEMBER bool is_moved_from() const noexcept {
    return storage_.size() == 0 && cols_ != 0;
  }

  QKERN_MEMBER static std::size_t group_count(std::size_t rows, std::size_t cols) noexcept {
    return rows * detail::divide_up(cols, detail::kGroupDepth);
  }

  template <class Normalize>
  QKERN_MEMBER void assign_norm(const char* function, std::span<const float> x,
                                std::span<const float> gamma, float eps, const Options& options,
                                const Normalize& normalize) {
    detail::Checks(function).whole_rows(x.size(), gamma.size());
    fill(
        gamma.empty() ? 0 : x.size() / gamma.size(), gamma.size(),
        [&](std::span<float> out, detail::QuantizedGroup* groups) {
          normalize({function, detail::NormInput::whole_rows, x, gamma, eps, out, options, groups});
        });
  }

  /// `write(values, groups)` checks its arguments before it writes.
  template <class Write>
  QKERN_MEMBER void fill(std::size_t rows, std::size_t cols, const Write& write) {
    const std::size_t bytes =
        rows * cols * sizeof(float) + group_count(rows, cols) * sizeof(detail::QuantizedGroup);
    detail::Buffer larger(bytes > storage_.size() ? bytes : 0, std::pmr::new_delete_resource());
    auto* const floats = reinterpret_cast<float*>((larger.size() != 0 ? larger : storage_).data());
    write({floats, rows * cols}, reinterpret_cast<detail::QuantizedGroup*>(floats + rows * cols));
    if (larger.size() != 0) storage_ = std::move(larger);
    rows_ = rows;
    cols_ = cols;
  }

  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  detail::Buffer storage_;
};

}  // namespace qkern
