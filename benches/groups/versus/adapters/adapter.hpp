// Makes a plug-in's kernel out of a class that is built from a problem and has run(a, out).
#pragma once

#include <qkern/plugin.h>

#include <array>
#include <cstdio>
#include <exception>
#include <string>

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

/// The two exports of a library with these kernels.
template <class... Products>
struct Kernels {
  static const qkern_kernel* list(const std::array<const char*, sizeof...(Products)>& names,
                                  size_t* count) {
    auto name = names.begin();
    static const std::array kKernels{kernel_of<Products>(*name++)...};
    *count = kKernels.size();
    return kKernels.data();
  }

  /// The first call's texts are kept.
  static const qkern_about* about(const std::string& version, const char* instructions = nullptr) {
    static const std::string kVersion = version;
    static const std::string kInstructions = instructions != nullptr ? instructions : "";
    static const qkern_about kAbout{
        kVersion.c_str(), instructions != nullptr ? kInstructions.c_str() : nullptr,
        [](size_t kernel, const qkern_problem* problem) -> int {
          size_t index = 0;
          return ((index++ == kernel && Products::accepts(*problem)) || ...);
        }};
    return &kAbout;
  }
};

}  // namespace qkern::bench::versus
