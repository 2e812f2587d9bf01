// The program's side of <qkern/plugin.h>: loads a library and makes every call into it.
#pragma once

#include <qkern/plugin.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "support/row_name.hpp"
#include "workloads/matrix.hpp"

namespace qkern::bench::versus {

struct Product {
  Matrix matrix;
  std::size_t m;

  [[nodiscard]] Shape shape() const { return {m, matrix.rows, matrix.cols}; }
  /// It points into the matrix for the format's name.
  [[nodiscard]] qkern_problem problem(const void* weights, int threads) const {
    return {matrix.format.c_str(), weights, matrix.bytes(), m, matrix.rows, matrix.cols, threads};
  }
};

struct PluginKernel {
  std::string name;
  qkern_kernel functions;
  const qkern_about* about;  ///< Can be null.
  std::size_t index;         ///< Among its library's kernels.
  std::string crash{};       ///< Once it has crashed in a row, it is never called again.

  /// Asks the kernel or, if it cannot be asked, prepares and releases a state. Throws if it
  /// crashes, but does not hold that against it.
  [[nodiscard]] bool accepts(const Product& product, int threads) const;
};

struct Plugin {
  std::filesystem::path path;
  std::vector<std::shared_ptr<PluginKernel>> kernels{};
  /// Its version, and whatever makes a race with it unequal.
  std::string description{};

  /// Lazy binding suits a library that lacks functions which it never calls here.
  enum class Binding { now, lazy };

  /// The library stays loaded. Throws UsageError, naming it and the cause.
  static Plugin load(const std::filesystem::path& path, Binding binding = Binding::now);
  static Plugin from_exports(const std::filesystem::path& path, decltype(&qkern_kernels_v1) kernels,
                             decltype(&qkern_about_v1) about);
};

/// A kernel's state for one problem. Each call throws if the kernel crashes or has crashed.
class Prepared {
 public:
  /// Also throws if the kernel declines.
  Prepared(std::shared_ptr<PluginKernel> kernel, const qkern_problem& problem);
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;
  ~Prepared();

  void run(const float* a, float* out);
  /// The destructor does this too, but can only print a crash.
  void release();

 private:
  template <class Body>
  void call(Body body);

  std::shared_ptr<PluginKernel> kernel_;
  std::string format_;
  qkern_problem problem_;  // The kernel may keep a pointer to it.
  std::string subject_;
  void* state_ = nullptr;
};

/// Throws if a crash on several threads has left the thread pools in an unknown state.
void require_sound_threads();

}  // namespace qkern::bench::versus
