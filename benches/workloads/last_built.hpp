#pragma once

#include <memory>
#include <string>
#include <typeinfo>

namespace qkern::bench {

/// The one slot behind last_built, whatever the type that it holds.
struct LastBuilt {
  static inline std::string key;
  static inline std::shared_ptr<const void> value;
};

/// Lets neighbouring rows share weights that are slow to build. Only the latest are remembered, so
/// nothing piles up. `parameters` spells out everything that `build` depends on.
template <class Build>
auto last_built(const std::string& parameters, Build build) {
  using Value = const decltype(build());
  const std::string key = typeid(Value).name() + parameters;
  if (LastBuilt::key != key) {
    LastBuilt::key.clear();
    LastBuilt::value.reset();
    LastBuilt::value = std::make_shared<Value>(build());
    LastBuilt::key = key;
  }
  return std::static_pointer_cast<Value>(LastBuilt::value);
}

}  // namespace qkern::bench
