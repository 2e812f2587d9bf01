#pragma once

#include <memory>

namespace qkern::bench::versus {

template <auto kFree>
struct Freer {
  void operator()(auto* object) const { kFree(object); }
};

/// A C library's object and the function that frees it.
template <class T, auto kFree>
using Owned = std::unique_ptr<T, Freer<kFree>>;

}  // namespace qkern::bench::versus
