// The two kinds of gguf/ row that time matrix products on a model's own weights.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "gguf/operands.hpp"
#include "workloads/model_file.hpp"
#include "workloads/variant.hpp"

namespace qkern::bench {

/// Timed one after another on a shared host, rows drift so far that a cold one can beat a hot one.
inline constexpr const char* kGgufContest = "gguf";

struct ModelCase {
  ModelFile* model = nullptr;
  std::shared_ptr<Operands> operands{};
  Activations activations{};
  Variant variant{};
  std::size_t m = 0;

  [[nodiscard]] Options options() const { return variant.options(activations); }
};

/// gguf/<format>_<activations>/<T>t_<hot or cold>/MxNxK
Row matrix_row(const ModelCase& on, const MatrixKind& kind);

/// gguf/products_<activations>/<T>t/M. Its counters are tokens_per_second, left_out_share and, for
/// each format, time_share_<format>, byte_share_<format> and roofline_<format>.
Row products_row(const ModelCase& on);

}  // namespace qkern::bench
