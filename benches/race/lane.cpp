#include "race/lane.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <qkern/threads.hpp>

#include "support/progress.hpp"
#include "support/race_names.hpp"

namespace qkern::bench::versus {

int thread_count(Mode mode) {
  return mode.threads == Mode::kAllThreads ? max_threads() : mode.threads;
}

std::size_t copies_for(const RowName& row, std::size_t weight_bytes) {
  constexpr std::size_t kRoom = std::size_t{16} << 20;
  if (row.mode.is_cold()) return cold_copies(weight_bytes);
  // Some peers start a thread pool for each copy, and a long product does not wait for its weights.
  if (row.mode.is_threaded() || row.subject == kWholeModel) return 1;
  if (row.shape.operations() > 1'000'000'000) return 1;
  return std::clamp<std::size_t>(kRoom / weight_bytes, 1, kMostRounds);
}

std::shared_ptr<void>& contest_slot(const RowName& row, const std::string& key) {
  // Never destroyed: at exit, the libraries behind its values may have gone first.
  static auto* const kSlots = new std::map<std::string, std::shared_ptr<void>>;
  static std::string contest;
  if (const std::string name = row.in_lane("").text(); name != contest) {
    kSlots->clear();
    contest = name;
  }
  return (*kSlots)[key];
}

LaneEntrant::LaneEntrant(const Lane& lane, const RowName& row, const std::vector<Product>& products)
    : Entrant(row.mode) {
  find_operands(lane, row, products);
  const Product& first = products.front();
  const std::size_t trials = operands_.front()->trials().size();
  // qkern chooses its own count where it may, as it does in every other group.
  const int threads = is_ours(row) ? row.mode.threads : thread_count(row.mode);
  std::vector<States> copies(copies_for(row, first.matrix.bytes()));
  weights_.emplace(first.matrix, copies.size());

  // The other states are released when their row has been reported, too late to fail it.
  Prepared short_lived(lane.kernel, first.problem(weights_->copy(), threads));
  short_lived.run(operands_.front()->a(trials > 1 ? 1 : 0), operands_.front()->out());
  short_lived.release();

  for (std::size_t i = 0; i < copies.size(); ++i) {
    copies[i] = std::make_unique<std::deque<Prepared>>();
    for (const Product& product : products) {
      show_progress("Preparing " + row.text());
      // The rest of a model lies in its mapped file, which is read-only too.
      const std::byte* weights =
          &product == &first
              ? weights_->copy(i)
              : later_weights_.emplace_back(product.matrix.distinct_rows()).view.data();
      copies[i]->emplace_back(lane.kernel, product.problem(weights, threads));
    }
  }
  states_ = Rotation(std::move(copies));
  for (std::size_t i = 1; mode_.is_cold() && i < states_.size(); ++i) step();
  for (std::size_t trial = 1; trial < trials; ++trial) {
    const std::string& counter = operands_.front()->trials()[trial].counter;
    const double trial_error = run_trial(trial);
    if (!counter.empty()) counters[counter] = trial_error;
  }
  settle();
  error = run_trial(0);
}

void LaneEntrant::step() {
  std::deque<Prepared>& states = *(mode_.is_cold() ? states_.next() : states_.current());
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    states[i].run(operands_[i]->a(trial_), operands_[i]->out());
  }
}

void LaneEntrant::check_after_timing() {
  try {
    run_trial(operands_.front()->trials().size() - 1);
  } catch (const WrongResult& wrong) {
    throw wrong.where("after it was timed, ");
  }
}

// Products of one format and shape share their operands, and the last one's output is checked.
// Lanes share them too, but for those that have their own.
void LaneEntrant::find_operands(const Lane& lane, const RowName& row,
                                std::span<const Product> products) {
  const std::string owner = lane.own_weights || lane.own_trials ? lane.name : "";
  operands_.resize(products.size());
  for (std::size_t i = products.size(); i-- > 0;) {
    const Product& product = products[i];
    const std::string kind =
        fmt::format("operands/{}/{}/{}", owner, product.matrix.format, product.shape().name());
    kinds_[kind] = shared_in_contest<Operands>(row, kind, [&] {
      return std::make_shared<Operands>(lane.own_trials ? lane.own_trials(product.matrix, product.m)
                                                        : product_trials(product.matrix, product.m),
                                        product.shape());
    });
    operands_[i] = kinds_[kind].get();
  }
}

double LaneEntrant::run_trial(std::size_t trial) {
  const auto use = [this](std::size_t input) {
    trial_ = input;
    for (const auto& [kind, operands] : kinds_) operands->a(input);  // now, and not in a reading
  };
  use(trial);
  for (const auto& [kind, operands] : kinds_) operands->poison_output();
  time(1);
  double worst = 0;
  for (const auto& [kind, operands] : kinds_) worst = std::max(worst, operands->check(trial));
  use(0);
  return worst;
}

}  // namespace qkern::bench::versus
