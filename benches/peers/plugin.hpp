// The program's side of <qkern/plugin.h>: loads a library and makes every call into it.
#pragma once

#include <qkern/plugin.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace qkern::bench::versus {

struct PluginKernel {
  std::string name;
  qkern_kernel functions;
  const qkern_about* about;            ///< Can be null.
  std::size_t index;                   ///< Among its library's kernels.
  bool needs_positive_scales = false;  ///< In Q4_0, whose scales have either sign.
  std::string crash{};                 ///< Once it has crashed in a row, it is never called again.

  /// Whether `accepts` can be used. If not, only a trial `prepare` can tell.
  [[nodiscard]] bool can_be_asked() const { return about != nullptr && about->accepts != nullptr; }
  [[nodiscard]] bool accepts(const qkern_problem& problem) const;
  /// Prepares and releases. Throws if either fails, but does not hold that against the kernel.
  [[nodiscard]] bool accepts_on_trial(const qkern_problem& problem) const;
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
