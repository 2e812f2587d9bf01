// The subjects that are no weight format, with the operands and checks of their lanes.
#include <algorithm>

#include "groups/versus/adapters/problems.hpp"
#include "groups/versus/contests.hpp"
#include "support/race_names.hpp"
#include "workloads/core_workloads.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench::versus {
namespace {

constexpr std::size_t kDistinctTokens = 67;

// The whole range, -128 too.
Matrix int8_matrix(std::size_t n, std::size_t k) {
  return {kInt8Problem, n, k, 1, k, [=] {
            const Buffer<std::int8_t> values = random_int8(std::min(n, kDistinctRows) * k, 2);
            return SharedBytes::copy_of(std::span(values));
          }};
}

Matrix norm_matrix(std::size_t width) {
  return {kNormProblem, width, 1, 1, 2 * sizeof(float), [=] {
            const Buffer<float> gamma_and_beta = random_uniform(2 * width, 2, 0.5F, 1.5F);
            return SharedBytes::copy_of(std::span(gamma_and_beta));
          }};
}

// Floats and doubles hold these integers exactly, so an exact lane measures an error of 0.
Trial int8_trial(const Matrix& matrix, std::size_t m, Int8Types types, Accuracy accuracy) {
  const Shape shape{m, matrix.rows, matrix.cols};
  const SharedBytes weights = matrix.distinct_rows();
  std::vector<double> row_sums(weights.view.size() / shape.k);
  const auto weight_row = [&](std::size_t row, std::span<float> values) {
    for (std::size_t i = 0; i < shape.k; ++i) {
      row_sums[row] += values[i] = std::to_integer<std::int8_t>(weights.view[row * shape.k + i]);
    }
  };
  Buffer<std::int8_t> a = random_int8(std::min(m, kDistinctTokens) * shape.k, 1);
  const Oracle oracle(
      {shape, Buffer<float>(a.begin(), a.end()), weight_row, a.size() / shape.k, row_sums.size()});
  if (types == Int8Types::u8_to_s32 || types == Int8Types::u8_to_raw_s32) {
    for (std::int8_t& value : a) value = static_cast<std::int8_t>(value + 128);
  }
  // The relative error of a handful of rounded outputs can be large.
  if (accuracy.relative_error > 0 && m * shape.n < 256) {
    accuracy.relative_error = std::max(accuracy.relative_error, kAnyKernel.relative_error);
  }
  const auto check = [=](std::span<const float> out) {
    const auto sum_at = [&](std::size_t row, std::size_t column) -> double {
      const std::size_t at = row * shape.n + column;
      if (types == Int8Types::s8_to_s8) {
        return reinterpret_cast<const std::int8_t*>(out.data())[at] *
               double{qs8_output_scale(shape.k)};
      }
      return std::bit_cast<std::int32_t>(out[at]) -
             (types == Int8Types::u8_to_raw_s32 ? 128 * row_sums[column % row_sums.size()] : 0);
    };
    return oracle.check(sum_at, accuracy);
  };
  return {"", shape.k, SharedBytes::copy_of(std::span(a)), check};
}

Trials norm_trials(const Matrix& matrix, std::size_t m) {
  const std::size_t width = matrix.rows;
  const Buffer<float> x = random_normal(m * width, 1);
  const auto check = [x, width, weights = matrix.distinct_rows()](std::span<const float> out) {
    const auto* gamma = reinterpret_cast<const float*>(weights.view.data());
    return check_norm(x, {gamma, width}, {gamma + width, width}, kNormEps, out);
  };
  return {{"", width * sizeof(float), SharedBytes::copy_of(std::span(x)), check}};
}

bool is_key_shape(const RowName& row) {
  const auto [m, n, k] = row.shape;
  if (row.subject == kNorm) return (m == 64 && n == 768) || (m == 512 && n == 4096);
  return (n == 4096 && (k == 4096 || k == 11008)) || (n == 4864 && k == 896) ||
         row.shape == Shape{512, 2048, 2048};
}

}  // namespace

bool is_key_row(const RowName& row, std::string_view isa) {
  const std::size_t m = row.shape.m;
  const bool is_norm = row.subject == kNorm;
  const bool has_dot_product = isa.ends_with("_vnni") || isa.starts_with("neon_");
  if (!is_key_shape(row)) return false;
  if (row.mode.threads != 1) return is_ours(row) && !is_norm && m >= 32;
  if (is_norm) return row.lane != "ort";
  if (row.subject == kInt4F32) return !row.mode.is_cold() && (m == 1 || m >= 32);
  if (row.lane == kRowLane) return !row.mode.is_cold() && (has_dot_product || m >= 32);
  if (m == 1 || row.mode.is_cold()) return m == 1;
  if (row.subject == kInt4) return m >= 8 || (has_dot_product && !is_ours(row));
  return m >= 8 && (has_dot_product || (row.lane != "xnnpack_qs8" && row.lane != "ggml_q8_0"));
}

std::vector<Contest> class_contests() {
  std::vector<Contest> all;
  const auto add = [&](const char* subject, Shape shape, const Matrix& matrix) {
    all.push_back({{kGroup, subject, "", {}, shape}, {{matrix, shape.m}}, !user_shapes().empty()});
  };
  for (const Shape shape : model_shapes()) add(kInt8, shape, int8_matrix(shape.n, shape.k));
  for (const char* subject : {kInt4, kInt4F32}) {
    for (const Shape shape : model_shapes()) {
      add(subject, shape, random_matrix(Format::q4_0, shape.n, shape.k, Variety::every_code));
    }
  }
  for (const Shape shape : {Shape{64, 768, 1}, Shape{512, 4096, 1}})
    add(kNorm, shape, norm_matrix(shape.n));
  return all;
}

Lane int8_lane(const std::string& name, Int8Types types, double most_error, Multiplier multiplier) {
  return {.name = name,
          .subjects = {kInt8},
          .multiplier = multiplier,
          .own_trials = [=](const Matrix& matrix, std::size_t m) {
            return Trials{int8_trial(matrix, m, types, {most_error})};
          }};
}

Lane int4_lane(const std::string& name, const char* subject, const std::string& kernel,
               Accuracy accuracy) {
  return {.name = name,
          .subjects = {subject},
          .kernel_name = kernel,
          .multiplier = subject == std::string_view(kInt4) ? Multiplier::int4 : Multiplier::f32,
          .own_trials = [=](const Matrix& matrix, std::size_t m) {
            return product_trials(matrix, m, accuracy);
          }};
}

Lane norm_lane(const std::string& name, const std::string& kernel) {
  return {.name = name,
          .subjects = {kNorm},
          .kernel_name = kernel,
          .multiplier = Multiplier::f32,
          .own_trials = norm_trials};
}

Lane on_own_weights(Lane lane, Format format) {
  lane.own_weights = [format](const Matrix& theirs) {
    return random_matrix(format, theirs.rows, theirs.cols, Variety::every_code);
  };
  return lane;
}

}  // namespace qkern::bench::versus
