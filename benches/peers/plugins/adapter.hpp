// Makes a plug-in's kernel out of a class that is built from a problem and has run(a, out).
#pragma once

#include <qkern/plugin.h>

#include <cstdio>
#include <exception>

namespace qkern::bench::versus {

template <class Product>
constexpr qkern_kernel kernel_of(const char* name) {
  return {
      name,
      [](const qkern_problem* problem) -> void* {
        try {
          return Product::accepts(*problem) ? new Product(*problem) : nullptr;
        } catch (const std::exception& error) {
          std::fprintf(stderr, "%s: %s\n", problem->format, error.what());
          return nullptr;
        }
      },
      [](void* state, const float* a, float* out) { static_cast<Product*>(state)->run(a, out); },
      [](void* state) { delete static_cast<Product*>(state); }};
}

/// For qkern_about, with the classes in the order of their kernels.
template <class... Products>
int accepts_by_index(size_t kernel, const qkern_problem* problem) {
  size_t index = 0;
  return ((index++ == kernel && Products::accepts(*problem)) || ...);
}

}  // namespace qkern::bench::versus
