#include "race/edge_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "race/operands.hpp"
#include "race/plugin.hpp"
#include "support/progress.hpp"
#include "support/text.hpp"
#include "support/usage_error.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench::versus {
namespace {

// Either side of the usual tiles and vectors, smallest first.
std::vector<Shape> edge_shapes(Format format) {
  std::vector<std::size_t> depths{1, 2, 3, 7, 16, 31, 32, 33, 100, 257};
  if (const std::size_t block = block_depth(format); block > 1)
    depths = {block, 2 * block, 3 * block, 5 * block, 9 * block};
  std::vector<Shape> shapes;
  for (const std::size_t k : depths) {
    for (const std::size_t n : {1U, 2U, 3U, 5U, 8U, 15U, 16U, 17U, 33U, 64U, 131U}) {
      for (const std::size_t m : {1U, 2U, 3U, 4U, 5U, 7U, 9U, 17U, 33U})
        shapes.push_back({m, n, k});
    }
  }
  std::ranges::stable_sort(shapes, {}, &Shape::operations);
  return shapes;
}

// False if the kernel declines. Throws if it is wrong or crashes.
bool check_case(const std::shared_ptr<PluginKernel>& kernel, const Product& product, int threads) {
  if (!kernel->accepts(product, threads)) return false;
  const FencedWeights weights(product.matrix);
  Operands operands(product_trials(product.matrix, product.m), product.shape());
  Prepared state(kernel, product.problem(weights.copy(), threads));
  for (std::size_t trial = 0; trial < operands.trials().size(); ++trial) {
    operands.poison_output();
    state.run(operands.a(trial), operands.out());
    static_cast<void>(operands.check(trial));
  }
  state.release();
  return true;
}

struct Outcome {
  std::size_t passed = 0;
  std::string failure{};
};

Outcome check_format(const std::shared_ptr<PluginKernel>& kernel, Format format) {
  std::map<std::pair<std::size_t, std::size_t>, SharedBytes> made;
  Outcome outcome;
  for (const Shape shape : user_shapes().empty() ? edge_shapes(format) : user_shapes()) {
    if (shape.k % block_depth(format) != 0) continue;
    show_progress(
        fmt::format("Checking {} at {} {}", kernel->name, format_name(format), shape.name()));
    Matrix matrix = random_matrix(format, shape.n, shape.k, Variety::every_code);
    matrix.distinct_rows = [&bytes = made[{shape.n, shape.k}], make = matrix.distinct_rows] {
      return bytes.owner ? bytes : bytes = make();
    };
    for (const int threads : threads_or({1})) {
      try {
        if (check_case(kernel, {matrix, shape.m}, threads)) ++outcome.passed;
      } catch (const std::runtime_error& error) {
        outcome.failure = fmt::format("FAILS at {} on {} thread{}: {}", shape.name(), threads,
                                      threads == 1 ? "" : "s", error.what());
        return outcome;
      }
    }
  }
  return outcome;
}

}  // namespace

bool check_edge_cases(std::span<const std::filesystem::path> libraries,
                      std::span<const Format> formats, std::ostream& out) {
  if (libraries.empty()) throw UsageError("--check needs --kernel=LIBRARY.so");
  bool all_passed = true;
  for (const std::filesystem::path& library : libraries) {
    bool accepted = false;
    for (const auto& kernel : Plugin::load(library).kernels) {
      for (const Format format : formats) {
        if (!kernel->crash.empty()) break;
        const auto [passed, failure] = check_format(kernel, format);
        if (passed == 0 && failure.empty()) continue;
        accepted = true;
        all_passed &= failure.empty();
        clear_progress();
        out << escape_controls(fmt::format(
                   "{}, {}, {}: {}", library.string(), kernel->name, format_name(format),
                   failure.empty() ? fmt::format("{} cases pass", passed) : failure))
            << '\n'
            << std::flush;
      }
    }
    if (!accepted)
      throw UsageError(library.string() + ": accepts none of the problems to be checked");
  }
  return all_passed;
}

}  // namespace qkern::bench::versus
