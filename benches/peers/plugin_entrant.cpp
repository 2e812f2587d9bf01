#include "peers/plugin_entrant.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "peers/race.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench::versus {
namespace {

class PluginEntrant final : public Entrant {
 public:
  PluginEntrant(const std::shared_ptr<PluginKernel>& kernel, const RowName& row,
                std::vector<Product> products, std::size_t copies)
      : Entrant(row.mode, copies), products_(std::move(products)) {
    find_operands(row, products_, kernel->needs_positive_scales ? kernel->name : "");
    const int threads = thread_count(row.mode);
    try_whole_life(kernel, threads);
    if (row.subject == kWholeModel) {
      for (const auto& [matrix, m] : products_) {
        states_.emplace_back(kernel, matrix.problem(matrix.distinct.data(), m, threads));
      }
    } else {
      prepare_copies(kernel, products_.front(), threads, copies);
    }
    counters_["outlier_error"] = check_with(Input::outliers);
    check_with(Input::ends);
    counters_[kLosslessErrorCounter] = check_with(Input::lossless);
    run_first_time();
  }

  // Other values at the address that was timed, after however many calls that took.
  void check_after_timing() override {
    try {
      check_with(Input::lossless);
    } catch (const WrongResult& error) {
      throw std::runtime_error(fmt::format("after it was timed: {}", error.what()));
    }
  }

 private:
  // Products of one format and shape share their operands, and the last one's output is checked.
  // Lanes share them too, but for one that is given weights of its own.
  void find_operands(const RowName& row, std::span<const Product> products,
                     const std::string& owner) {
    operands_.resize(products.size());
    for (std::size_t i = products.size(); i-- > 0;) {
      const Product& product = products[i];
      const std::string kind = fmt::format("operands/{}/{}/{}x{}x{}", owner, product.matrix.format,
                                           product.m, product.matrix.rows, product.matrix.cols);
      kinds_[kind] = shared_in_contest(
          row, kind, [&] { return std::make_shared<Operands>(product.matrix, product.m); });
      operands_[i] = kinds_[kind].get();
    }
  }

  // The other states are released when their row has been reported, too late to fail it.
  void try_whole_life(const std::shared_ptr<PluginKernel>& kernel, int threads) {
    const Product& product = products_.front();
    const FencedMemory weights(product.matrix.bytes());
    product.matrix.write_to(weights.all<std::byte>());
    weights.make_read_only();
    Prepared state(kernel,
                   product.matrix.problem(weights.all<std::byte>().data(), product.m, threads));
    state.run(operands_.front()->a(Input::outliers), operands_.front()->out());
    state.release();
  }

  double check_with(Input input) {
    input_ = input;
    poison_output();
    step();
    const double error = check(0);
    input_ = Input::normal;
    for (Operands* operands : operands_) operands->a(input_);  // now, and not in a reading
    return error;
  }

  // A kernel may read its weights in place, so each state gets its own.
  void prepare_copies(const std::shared_ptr<PluginKernel>& kernel, const Product& product,
                      int threads, std::size_t copies) {
    const std::size_t stride = (product.matrix.bytes() + 63) / 64 * 64;
    const std::span<std::byte> pool = weights_.emplace(copies * stride).all<std::byte>();
    for (std::size_t copy = 0; copy < copies; ++copy) {
      product.matrix.write_to(pool.subspan(copy * stride));
    }
    weights_->make_read_only();
    for (std::size_t copy = 0; copy < copies; ++copy) {
      states_.emplace_back(kernel,
                           product.matrix.problem(&pool[copy * stride], product.m, threads));
    }
  }

  void run(std::size_t copy) override {
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      states_[copy + i].run(operands_[i]->a(input_), operands_[i]->out());
    }
  }

  void poison_output() override {
    for (const auto& [kind, operands] : kinds_) operands->poison_output();
  }

  double check(std::size_t /*copy*/) override {
    double worst = 0;
    for (const auto& [kind, operands] : kinds_) worst = std::max(worst, operands->check(input_));
    return worst;
  }

  std::vector<Product> products_;
  Input input_ = Input::normal;
  std::map<std::string, std::shared_ptr<Operands>> kinds_;
  std::vector<Operands*> operands_;
  std::optional<FencedMemory> weights_;
  std::deque<Prepared> states_;
};

}  // namespace

std::shared_ptr<Entrant> plugin_entrant(const std::shared_ptr<PluginKernel>& kernel,
                                        const RowName& row, std::vector<Product> products) {
  const std::size_t copies =
      row.subject == kWholeModel ? 1 : copies_for(row, products.front().matrix.bytes());
  return std::make_shared<PluginEntrant>(kernel, row, std::move(products), copies);
}

}  // namespace qkern::bench::versus
