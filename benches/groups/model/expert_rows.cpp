#include "groups/model/expert_rows.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "workloads/last_built.hpp"
#include "workloads/matrix.hpp"
#include "workloads/product_row.hpp"
#include "workloads/routed_product.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench {
namespace {

// An up projection of Qwen3-30B-A3B.
constexpr Format kExpertFormat = Format::q4_k;
constexpr std::size_t kExperts = 128;
constexpr std::size_t kExpertsUsed = 8;
constexpr std::size_t kExpertRows = 768;
constexpr std::size_t kExpertCols = 2048;

// The rows of the batch's expert number `turn`, when `m` tokens are dealt in turn.
std::size_t rows_of_turn(std::size_t m, std::size_t turn) {
  return (m * kExpertsUsed + kExperts - 1 - turn) / kExperts;
}

class ExpertLayer {
 public:
  ExpertLayer(std::size_t m, Options options)
      : m_(m),
        options_(options),
        routed_(*experts_, m, kExpertsUsed, false),
        a_(random_normal(routed_.input_values(), kActivationSeed)),
        out_(routed_.output_values()) {}

  void multiply_routed() {
    routed_.multiply(a_, out_, options_);
    routed_.move_on();
  }

  // Dealt in turn, an expert's tokens are evenly spaced, so plain products need no copies either.
  void multiply_plain() {
    const auto choices = routed_.choices();
    for (std::size_t turn = 0; turn < std::min(kExperts, choices.size()); ++turn) {
      const Strided rows{std::span(a_).subspan(turn / kExpertsUsed * kExpertCols),
                         kExperts / kExpertsUsed * kExpertCols};
      matmul((*experts_)[static_cast<std::size_t>(choices[turn])], rows, rows_of_turn(m_, turn),
             std::span(out_).subspan(turn * kExpertRows), {.stride = kExperts * kExpertRows},
             options_);
    }
    routed_.move_on();
  }

  /// Returns the relative error.
  double check() {
    Buffer<float> expected(out_.size());
    const double error = routed_.check(a_, expected, options_);
    multiply_plain();
    require(out_ == expected, "the same bits from plain products");
    return error;
  }

 private:
  static std::vector<Weights> random_experts() {
    const Buffer<std::byte> bytes =
        random_bytes(kExpertFormat, kExpertRows + kExperts, kExpertCols);
    std::vector<Weights> experts;
    for (std::size_t i = 0; i < kExperts; ++i) {
      const auto own = std::span(bytes).subspan(file_bytes(kExpertFormat, i, kExpertCols));
      experts.push_back(Weights::from_bytes(kExpertFormat, own, kExpertRows, kExpertCols));
    }
    return experts;
  }

  std::shared_ptr<const std::vector<Weights>> experts_ = last_built("experts", random_experts);
  std::size_t m_;
  Options options_;
  RoutedProduct routed_;
  Buffer<float> a_;
  Buffer<float> out_;
};

Row expert_row(const std::string& way, void (ExpertLayer::*multiply)(), std::size_t m, Mode mode) {
  Cost cost;
  for (std::size_t turn = 0; turn < std::min(kExperts, m * kExpertsUsed); ++turn) {
    cost += matmul_cost(kExpertFormat, Activations::int8,
                        {rows_of_turn(m, turn), kExpertRows, kExpertCols});
  }
  const RowName name{"model", "experts_" + way, "", mode, {m, kExpertRows, kExpertCols}};
  Row row = product_row(name.text(), mode, cost, Isa::automatic, [=] {
    const auto layer = std::make_shared<ExpertLayer>(
        m, Options{.threads = mode.threads, .activations = Activations::int8});
    const double error = layer->check();
    ((*layer).*multiply)();
    return noting_threads({.loop = repeat([=] { ((*layer).*multiply)(); }), .error = error}, mode);
  });
  row.contest = "experts";
  return row;
}

}  // namespace

void add_expert_rows(Registry& registry) {
  for (const std::size_t m : batches_or({1, 512})) {
    for (const int threads : threads_or({1, Mode::kAllThreads})) {
      const Mode mode{threads, Cache::unsaid};
      registry.add(expert_row("one_call", &ExpertLayer::multiply_routed, m, mode));
      registry.add(expert_row("plain_calls", &ExpertLayer::multiply_plain, m, mode));
    }
  }
}

}  // namespace qkern::bench
