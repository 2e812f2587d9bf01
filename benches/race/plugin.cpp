#include "race/plugin.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <iostream>
#include <utility>

#include "harness/json_output.hpp"
#include "race/crash_guard.hpp"
#include "race/fairness.hpp"
#include "race/fenced_memory.hpp"
#include "race/unique_symbols.hpp"
#include "support/text.hpp"
#include "support/usage_error.hpp"
#include "workloads/last_built.hpp"

namespace qkern::bench::versus {
namespace {

constexpr std::size_t kMostKernels = 1000;

std::string threaded_crash;

std::string subject_of(const PluginKernel& kernel, const qkern_problem& problem) {
  return fmt::format("kernel '{}' at {} {}x{}x{}", kernel.name, problem.format, problem.m,
                     problem.n, problem.k);
}

std::string description_of(const qkern_about* about) {
  if (about == nullptr) return "no version given";
  return escape_controls(about->version != nullptr ? about->version : "no version given") +
         instruction_notes(about->instructions);
}

void read_exports(Plugin& plugin, decltype(&qkern_kernels_v1) list, decltype(&qkern_about_v1) ask) {
  std::size_t count = 0;
  const qkern_kernel* kernels = list(&count);
  if (kernels == nullptr || count == 0 || count > kMostKernels) {
    throw UsageError(fmt::format("qkern_kernels_v1 must list from 1 to {} kernels, and lists {}",
                                 kMostKernels, kernels == nullptr ? 0 : count));
  }
  const qkern_about* about = ask != nullptr ? ask() : nullptr;
  plugin.description = description_of(about);
  for (std::size_t i = 0; i < count; ++i) {
    const qkern_kernel& kernel = kernels[i];
    if (kernel.name == nullptr || *kernel.name == 0 || kernel.prepare == nullptr ||
        kernel.run == nullptr) {
      throw UsageError(fmt::format("kernel {} lacks a name, a prepare or a run", i));
    }
    plugin.kernels.push_back(std::make_shared<PluginKernel>(
        PluginKernel{printable(escape_controls(kernel.name)), kernel, about, i}));
  }
}

// Runs `body`, with any failure turned into a UsageError that names the library.
template <class Body>
void while_loading(const std::filesystem::path& path, Body body) try {
  std::string refusal;
  call_guarded("the library", [&] {
    try {
      body();
    } catch (const UsageError& error) {
      refusal = error.what();
    }
  });
  if (!refusal.empty()) throw UsageError(refusal);
} catch (const std::runtime_error& error) {
  throw UsageError(escape_controls(path.string() + ": " + error.what()));
}

}  // namespace

bool PluginKernel::accepts(const Product& product, int threads) const {
  qkern_problem problem = product.problem(nullptr, threads);
  bool answer = false;
  if (about != nullptr && about->accepts != nullptr) {
    call_guarded(subject_of(*this, problem),
                 [&] { answer = about->accepts(index, &problem) != 0; });
    return answer;
  }
  // Neighbouring rows have the same weights.
  const auto weights = last_built(fmt::format("{} {}x{}", problem.format, problem.n, problem.k),
                                  [&] { return std::make_unique<FencedWeights>(product.matrix); });
  problem.weights = (*weights)->copy();
  call_guarded(subject_of(*this, problem), [&] {
    void* const state = functions.prepare(&problem);
    answer = state != nullptr;
    if (answer && functions.release != nullptr) functions.release(state);
  });
  return answer;
}

Plugin Plugin::load(const std::filesystem::path& path, Binding binding) {
  void* library = nullptr;
  while_loading(path, [&] {
    // A bare name would be looked for on the library path, and not in the current folder.
    library = dlopen(apart_from_earlier_libraries(std::filesystem::absolute(path)).c_str(),
                     RTLD_LOCAL | (binding == Binding::now ? RTLD_NOW : RTLD_LAZY));
    if (library == nullptr) throw UsageError(std::string("cannot be loaded: ") + dlerror());
    if (dlsym(library, "qkern_kernels_v1") == nullptr) {
      throw UsageError("does not export qkern_kernels_v1; include <qkern/plugin.h> to declare it");
    }
  });
  return from_exports(
      path, reinterpret_cast<decltype(&qkern_kernels_v1)>(dlsym(library, "qkern_kernels_v1")),
      reinterpret_cast<decltype(&qkern_about_v1)>(dlsym(library, "qkern_about_v1")));
}

Plugin Plugin::from_exports(const std::filesystem::path& path, decltype(&qkern_kernels_v1) kernels,
                            decltype(&qkern_about_v1) about) {
  Plugin plugin{path};
  while_loading(path, [&] { read_exports(plugin, kernels, about); });
  return plugin;
}

template <class Body>
void Prepared::call(Body body) {
  if (!kernel_->crash.empty()) throw std::runtime_error("not run, since " + kernel_->crash);
  try {
    call_guarded(subject_, body);
  } catch (const Crash& crash) {
    kernel_->crash = crash.what();
    if (problem_.threads > 1) threaded_crash = crash.what();
    throw;
  }
}

Prepared::Prepared(std::shared_ptr<PluginKernel> kernel, const qkern_problem& problem)
    : kernel_(std::move(kernel)),
      format_(problem.format),
      problem_(problem),
      subject_(subject_of(*kernel_, problem)) {
  problem_.format = format_.c_str();
  call([this] { state_ = kernel_->functions.prepare(&problem_); });
  if (state_ == nullptr) throw std::runtime_error(subject_ + " declined what it had accepted");
}

void Prepared::release() {
  void* const state = std::exchange(state_, nullptr);
  if (state == nullptr || kernel_->functions.release == nullptr || !kernel_->crash.empty()) return;
  subject_ = "the release of " + subject_;
  call([&] { kernel_->functions.release(state); });
}

Prepared::~Prepared() {
  try {
    release();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
}

void Prepared::run(const float* a, float* out) {
  call([&] { kernel_->functions.run(state_, a, out); });
}

void require_sound_threads() {
  if (threaded_crash.empty()) return;
  throw std::runtime_error("not run on several threads, since " + threaded_crash);
}

}  // namespace qkern::bench::versus
