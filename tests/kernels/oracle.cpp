#include "kernels/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace qkern::test::oracle {
namespace {

// MinGW's std::round takes the float below a half to 1.
double rounded(double value) {
  double whole = 0;
  const double fraction = std::modf(value, &whole);
  return whole + std::trunc(2 * fraction);
}

// The first value of largest magnitude, with its sign.
float extreme(span<const float> values) {
  float found = 0.0f;
  for (const float value : values) {
    if (std::fabs(value) > std::fabs(found)) found = value;
  }
  return found;
}

// Searches the finite f16 values for the nearest, ties to even.
std::uint16_t nearest_f16(float value) {
  const double magnitude = std::fabs(value);
  const auto value_of = [](unsigned bits) -> double {
    return f16_value(static_cast<std::uint16_t>(bits));
  };
  unsigned below = 0;
  for (unsigned step = 0x4000; step != 0; step /= 2) {
    if (below + step < 0x7bff && value_of(below + step) <= magnitude) below += step;
  }
  const double middle = (value_of(below) + value_of(below + 1)) / 2;
  const bool up = magnitude > middle || (magnitude == middle && below % 2 == 1);
  return static_cast<std::uint16_t>((std::signbit(value) ? 0x8000 : 0) + below + (up ? 1 : 0));
}

double length(span<const float> values) {
  double squares = 0.0;
  for (const double value : values) squares += value * value;
  return std::sqrt(squares);
}

// Wherever the groups start, a value's group lies within its own run of `group` values and the
// runs on either side, and quantizing moves the value by at most half of that group's step.
double quantization_error_length(span<const float> row, size_t group) {
  double squares = 0.0;
  for (size_t start = 0; start < row.size(); start += group) {
    const size_t first = start - std::min(start, group);
    const size_t last = std::min(row.size(), start + 2 * group);
    const double half_step = extreme(row.subspan(first, last - first)) / 254.0;
    squares += half_step * half_step * static_cast<double>(std::min(group, row.size() - start));
  }
  return std::sqrt(squares);
}

}  // namespace

std::vector<int32_t> qgemm(const Int8Problem& problem) {
  const auto [m, n, k] = problem.shape;
  std::vector<int32_t> out;
  for (size_t i = 0; i < m; ++i) {
    for (size_t j = 0; j < n; ++j) {
      std::int64_t dot = 0;
      for (size_t p = 0; p < k; ++p) dot += problem.a[i * k + p] * problem.b[j * k + p];
      const float scale = problem.a_scale * problem.b_scales[j];
      const double bias = problem.bias.empty() ? 0.0 : problem.bias[j];
      const double value = rounded(static_cast<double>(dot) * scale) + bias;
      out.push_back(static_cast<int32_t>(std::clamp<double>(value, INT32_MIN, INT32_MAX)));
    }
  }
  return out;
}

QuantizedRow quantize(span<const float> values, int levels) {
  const auto limit = static_cast<float>(levels);
  const float scale = std::fabs(extreme(values)) / limit;
  if (scale == 0.0f || !std::isfinite(1.0f / scale)) {
    return {1.0f, std::vector<int8_t>(values.size())};
  }
  QuantizedRow row{scale, {}};
  for (const float value : values) {
    const float level = static_cast<float>(rounded(value * (1.0f / scale)));
    row.values.push_back(static_cast<int8_t>(std::clamp(level, -limit - 1, limit)));
  }
  return row;
}

std::vector<uint8_t> to_nibbles(span<const int8_t> values) {
  std::vector<uint8_t> packed((values.size() + 1) / 2);
  for (size_t i = 0; i < values.size(); ++i) {
    const int nibble = (std::clamp<int>(values[i], -8, 7) + 16) % 16;
    packed[i / 2] = static_cast<uint8_t>(packed[i / 2] + nibble * (i % 2 == 0 ? 16 : 1));
  }
  return packed;
}

float f16_value(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int significand = (bits & 1023) + (exponent == 0 ? 0 : 1024);
  const float magnitude = std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 25);
  return bits >= 0x8000 ? -magnitude : magnitude;
}

std::vector<std::byte> to_q4_0(span<const float> values) {
  std::vector<std::byte> blocks;
  for (size_t start = 0; start < values.size(); start += kBlockValues) {
    const span<const float> block = values.subspan(start, kBlockValues);
    const float d = extreme(block) / -8.0f;
    const float inverse = d == 0.0f ? 0.0f : 1.0f / d;
    const auto nibble = [&](size_t j) {
      return std::min(15, static_cast<int>(block[j] * inverse + 8.5f));
    };
    const std::uint16_t scale = nearest_f16(d);
    blocks.push_back(static_cast<std::byte>(scale % 256));
    blocks.push_back(static_cast<std::byte>(scale / 256));
    for (size_t j = 0; j < 16; ++j) {
      blocks.push_back(static_cast<std::byte>(nibble(j) + 16 * nibble(j + 16)));
    }
  }
  return blocks;
}

std::vector<float> from_q4_0(span<const std::byte> blocks) {
  std::vector<float> values;
  for (size_t start = 0; start < blocks.size(); start += kBlockBytes) {
    const auto byte = [&](size_t j) { return std::to_integer<int>(blocks[start + j]); };
    const float d = f16_value(static_cast<std::uint16_t>(byte(0) + 256 * byte(1)));
    for (size_t j = 0; j < kBlockValues; ++j) {
      const int nibble = j < 16 ? byte(2 + j) % 16 : byte(2 + j - 16) / 16;
      values.push_back(static_cast<float>(nibble - 8) * d);
    }
  }
  return values;
}

std::vector<float> stored_weights(WeightClass format, span<const float> w, size_t cols) {
  if (format == WeightClass::block_int4) return from_q4_0(to_q4_0(w));
  std::vector<float> stored;
  for (size_t start = 0; start < w.size(); start += cols) {
    const QuantizedRow row =
        quantize(w.subspan(start, cols), format == WeightClass::int4 ? 7 : 127);
    for (const int8_t level : row.values) stored.push_back(static_cast<float>(level) * row.scale);
  }
  return stored;
}

std::vector<double> product(Shape shape, span<const float> a, float a_scale, span<const float> w) {
  const auto [m, n, k] = shape;
  // Converting each row once, not once for every output, halves the work under an emulator.
  const std::vector<double> wide_a(a.begin(), a.end());
  std::vector<double> w_row;
  std::vector<double> out(m * n);
  for (size_t j = 0; j < n; ++j) {
    w_row.assign(w.data() + j * k, w.data() + (j + 1) * k);
    for (size_t i = 0; i < m; ++i) {
      out[i * n + j] =
          a_scale * std::transform_reduce(w_row.begin(), w_row.end(), wide_a.data() + i * k, 0.0);
    }
  }
  return out;
}

// By Cauchy-Schwarz an output moves by at most the length of the activations' error times the
// length of the weight row.
std::vector<double> product_bounds(Shape shape, span<const float> a, float a_scale,
                                   span<const float> w, size_t group) {
  const auto [m, n, k] = shape;
  std::vector<double> w_lengths;
  for (size_t j = 0; j < n; ++j) w_lengths.push_back(length(w.subspan(j * k, k)));

  std::vector<double> bounds;
  for (size_t i = 0; i < m; ++i) {
    const span<const float> row = a.subspan(i * k, k);
    double a_error = static_cast<double>(k + 16) * 0x1p-24 * length(row);
    if (group != 0) a_error += quantization_error_length(row, group);
    for (const double w_length : w_lengths)
      bounds.push_back(std::fabs(a_scale) * a_error * w_length);
  }
  return bounds;
}

std::vector<double> norm(span<const float> x, span<const float> gamma, span<const float> beta,
                         float eps) {
  const size_t n = gamma.size();
  std::vector<double> out;
  for (size_t start = 0; start < x.size(); start += n) {
    const span<const float> row = x.subspan(start, n);
    double mean = 0.0;
    if (!beta.empty()) {
      for (const double value : row) mean += value;
      mean /= static_cast<double>(n);
    }
    double squares = 0.0;
    for (const double value : row) squares += (value - mean) * (value - mean);
    const double denominator = std::sqrt(squares / static_cast<double>(n) + eps);
    for (size_t i = 0; i < n; ++i) {
      const double scaled = denominator == 0.0 ? 0.0 : gamma[i] * (row[i] - mean) / denominator;
      out.push_back(scaled + (beta.empty() ? 0.0 : beta[i]));
    }
  }
  return out;
}

}  // namespace qkern::test::oracle
