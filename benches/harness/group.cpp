#include "harness/group.hpp"

#include <algorithm>
#include <utility>

namespace qkern::bench {
namespace {

std::vector<Group>& groups() {
  static std::vector<Group> all;
  return all;
}

}  // namespace

Registration::Registration(Group group) {
  const auto first_other = std::ranges::find(groups(), false, &Group::core);
  const auto place = group.core ? first_other : groups().end();
  groups().insert(place, std::move(group));
}

const std::vector<Group>& registered_groups() {
  return groups();
}

const Result* find_result(std::span<const Result> results, std::string_view name) {
  const auto found = std::ranges::find(results, name, &Result::name);
  return found != results.end() && !found->samples_ns.empty() ? &*found : nullptr;
}

}  // namespace qkern::bench
