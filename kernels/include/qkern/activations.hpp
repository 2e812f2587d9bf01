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

/// Activations whose rows start `stride` values apart; 0 means that they follow one another.
struct Strided {
  QKERN_MEMBER Strided(std::span<const float> all_values, std::size_t row_stride) noexcept
      : values(all_values), stride(row_stride) {}

  std::span<const float> values;
  std::size_t stride;
};

/// Rows as Activations::int8 would quantize them, and as they are, for weights in a float format.
/// Its memory only grows, so a warm `assign` allocates nothing. One that throws changes nothing.
class QKERN_VERSIONED QuantizedActivations {
 public:
  QKERN_MEMBER QuantizedActivations() = default;
  QKERN_MEMBER QuantizedActivations(const QuantizedActivations&) = default;
  QKERN_MEMBER QuantizedActivations& operator=(const QuantizedActivations& other) {
    return *this = QuantizedActivations(other);
  }
  QKERN_MOVABLE(QuantizedActivations);

  /// The memory that quantize_into fills for `m` rows of `cols`: `m` times that of one row. Throws
  /// std::invalid_argument if that overflows.
  [[nodiscard]] QKERN_MEMBER static std::size_t bytes_needed(std::size_t m, std::size_t cols) {
    const detail::Checks check("QuantizedActivations::bytes_needed");
    const std::size_t groups = check.product("m * cols", m, group_count(1, cols));
    return check.product("the bytes of m * cols", groups, sizeof(detail::QuantizedGroup));
  }

  /// Quantizes a[m, cols] into `memory`, one row after another; `options.share` picks some rows.
  /// Throws std::invalid_argument if `a` is short, or if `memory` is shorter than bytes_needed, is
  /// not aligned on 4 bytes or overlaps `a`.
  QKERN_MEMBER static void quantize_into(Strided a, std::size_t m, std::size_t cols,
                                         std::span<std::byte> memory, Options options = {}) {
    const char* const name = "QuantizedActivations::quantize_into";
    detail::quantize_rows(name, {a.values, m, a.stride}, cols,
                          groups_in<detail::QuantizedGroup>(name, memory, m, cols), options);
  }

  QKERN_MEMBER static void quantize_into(std::span<const float> a, std::size_t m, std::size_t cols,
                                         std::span<std::byte> memory, Options options = {}) {
    quantize_into(Strided(a, 0), m, cols, memory, options);
  }

  /// Borrows the `m` rows of `cols` that quantize_into wrote to `memory`. A view has no values(),
  /// so it is not for weights in a float format. Throws std::invalid_argument if `memory` is short
  /// or not aligned.
  [[nodiscard]] QKERN_MEMBER static QuantizedActivations view(std::span<const std::byte> memory,
                                                              std::size_t m, std::size_t cols) {
    QuantizedActivations result;
    result.borrowed_ =
        groups_in<const detail::QuantizedGroup>("QuantizedActivations::view", memory, m, cols);
    result.rows_ = m;
    result.cols_ = cols;
    return result;
  }

  /// Takes a[m, cols]. Throws std::invalid_argument if `a` is short.
  QKERN_MEMBER void assign(std::span<const float> a, std::size_t m, std::size_t cols,
                           Options options = {}) {
    const detail::Checks check("QuantizedActivations::assign");
    a = check.at_least("a", a, check.product("m * cols", m, cols));
    fill(m, cols, [&](std::span<float> out, detail::QuantizedGroup* groups) {
      detail::copy_and_quantize(check.function(), a, cols, out, groups, options);
    });
  }

  /// Takes what rms_norm_rows would write for `x`, `gamma` and `eps`, and throws as it does.
  QKERN_MEMBER void assign_rms_norm(std::span<const float> x, std::span<const float> gamma,
                                    float eps, Options options = {}) {
    assign_norm("QuantizedActivations::assign_rms_norm", x, gamma, eps, options,
                detail::normalize_by_rms);
  }

  /// Takes what layer_norm_rows would write for `x`, `gamma`, `beta` and `eps`, and throws as it
  /// does.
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

  /// The rows before quantizing; none for a view.
  [[nodiscard]] QKERN_MEMBER std::span<const float> values() const noexcept {
    return {reinterpret_cast<const float*>(storage_.data()),
            borrowed_.empty() ? rows() * cols_ : 0};
  }

  /// For the kernels; not part of the public interface.
  [[nodiscard]] QKERN_MEMBER detail::FloatInput input() const noexcept {
    if (!borrowed_.empty()) return {{}, rows_, cols_, borrowed_};
    const auto* groups =
        reinterpret_cast<const detail::QuantizedGroup*>(values().data() + values().size());
    return {values(), rows(), cols_, std::span(groups, group_count(rows(), cols_))};
  }

 private:
  [[nodiscard]] QKERN_MEMBER bool is_moved_from() const noexcept {
    return storage_.size() == 0 && borrowed_.empty() && cols_ != 0;
  }

  template <class Group, class Byte>
  QKERN_MEMBER static std::span<Group> groups_in(const char* function, std::span<Byte> memory,
                                                 std::size_t m, std::size_t cols) {
    memory = detail::Checks(function).memory(memory, bytes_needed(m, cols), alignof(Group));
    return {reinterpret_cast<Group*>(memory.data()), group_count(m, cols)};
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
    borrowed_ = {};
    rows_ = rows;
    cols_ = cols;
  }

  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  detail::Buffer storage_;
  std::span<const detail::QuantizedGroup> borrowed_;
};

}  // namespace qkern
