#include "workloads/sweeps.hpp"

#include <algorithm>
#include <sstream>

#include "support/count.hpp"

namespace qkern::bench {
namespace {

constexpr std::size_t kLargestBatch = 65'536;
constexpr std::size_t kMostThreads = 1024;  // The library starts no more.

std::vector<std::size_t> given_batches;
std::vector<int> given_threads;

template <class Count>
void add_counts(const std::string& flag, const std::string& list, std::size_t most,
                std::vector<Count>& counts) {
  std::istringstream items(list + ',');
  for (std::string item; std::getline(items, item, ',');) {
    const auto count = static_cast<Count>(parse_count(flag, item, most));
    if (std::ranges::count(counts, count) == 0) counts.push_back(count);
  }
}

}  // namespace

const std::vector<std::size_t>& user_batches() {
  return given_batches;
}

const std::vector<int>& user_threads() {
  return given_threads;
}

std::vector<std::size_t> batches_or(std::vector<std::size_t> usual) {
  if (!given_batches.empty()) usual = given_batches;
  return usual;
}

void add_user_batches(const std::string& list) {
  add_counts("--batch", list, kLargestBatch, given_batches);
}

void add_user_threads(const std::string& list) {
  add_counts("--threads", list, kMostThreads, given_threads);
}

}  // namespace qkern::bench
