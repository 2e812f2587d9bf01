// The lanes of the kernels that are no weight format, and the libraries that offer them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <qkern/options.hpp>

#include "peers/plugin.hpp"
#include "peers/problem.hpp"

namespace qkern::bench::versus {

/// One library's computation of one problem, with everything packed and allocated beforehand.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual void run() = 0;
  /// One value of the last run's result, in the problem's units.
  [[nodiscard]] virtual double output(std::size_t row, std::size_t col) const = 0;
  /// The last run's relative L2 error; a large product is sampled.
  [[nodiscard]] virtual double error(const Problem& problem) const;
};

/// The problem outlives the runner.
using RunnerFactory = std::function<std::unique_ptr<Runner>(const Problem&, int threads)>;

template <class T>
std::unique_ptr<Runner> make_runner(const Problem& problem, int threads) {
  return std::make_unique<T>(problem, threads);
}

// A peer's error is reported, not judged. These limits only catch a library that is called wrongly.
inline constexpr double kFloatError = 1e-4;
inline constexpr double kQuantizedError = 0.02;
inline constexpr double kSaturatingError = 0.5;

struct Lane {
  Kernel kernel;
  std::string name;
  double error_limit;
  RunnerFactory make{};  ///< Empty if this build lacks the library.
  std::size_t k_multiple =
      kernel == Kernel::int4 || kernel == Kernel::int4_f32 ? Q4Block::kValues : 1;
};

/// A tensor's shape as oneDNN and ONNX Runtime take it.
using Dims = std::vector<std::int64_t>;

template <class... Size>
Dims dims(Size... sizes) {
  return {static_cast<std::int64_t>(sizes)...};
}

/// A library that qkern-bench knows, whether or not it is there.
struct Peer {
  std::string name;
  std::string remedy;     ///< How to get it.
  std::string absence{};  ///< Why it is not there; empty if it is.
  std::string description{};
  std::vector<Lane> lanes{};
  /// Its lanes for the weight formats, or their names alone if it is absent.
  std::vector<std::shared_ptr<PluginKernel>> kernels{};
  std::vector<std::string> kernel_names{};
  std::vector<std::string> only_formats{};  ///< Empty if it has most.
};

std::vector<Lane> qkern_lanes();

/// Starts those that are there, holding each to qkern's instruction set where it can.
std::vector<Peer> load_peers();

/// What a peer that is linked in adds to its entry: a description, and a factory for each lane.
struct Linked {
  std::string description;
  std::vector<RunnerFactory> factories;  ///< In the order of the entry's lanes.
};

// Each is defined only if CMake found the library.
Linked start_onednn(Isa isa);
Linked start_onnxruntime(Isa isa);

// Runners that hand a Problem to a plug-in.
RunnerFactory q4_0_through(std::shared_ptr<PluginKernel> kernel);
RunnerFactory int8_as_q8_0_through(std::shared_ptr<PluginKernel> kernel);
RunnerFactory qs8_through(std::shared_ptr<PluginKernel> kernel);

}  // namespace qkern::bench::versus
