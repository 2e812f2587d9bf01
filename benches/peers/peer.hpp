// What a library offers to the versus/ group. A peer is one file that returns a Peer.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <qkern/options.hpp>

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
using RunnerFactory = std::unique_ptr<Runner> (*)(const Problem&, int threads);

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
  RunnerFactory make;
  std::size_t k_multiple =
      kernel == Kernel::int4 || kernel == Kernel::int4_f32 ? Q4Block::kValues : 1;
};

struct Peer {
  /// Holds the library to qkern's instruction set where it can, and returns its version and
  /// caveats.
  std::string (*start)(Isa isa);
  std::vector<Lane> lanes;
};

bool cpu_has_avx512();

/// The caveat for a library that picks its own instructions; empty if qkern uses the CPU's widest.
std::string unlimited_note(Isa isa, Isa best = best_isa(), bool avx512 = cpu_has_avx512());

/// A tensor's shape as oneDNN and ONNX Runtime take it.
using Dims = std::vector<std::int64_t>;

template <class... Size>
Dims dims(Size... sizes) {
  return {static_cast<std::int64_t>(sizes)...};
}

/// A C library's object and the function that frees it.
template <auto kFree>
struct Freer {
  void operator()(auto* object) const { kFree(object); }
};
template <class T, auto kFree>
using Owned = std::unique_ptr<T, Freer<kFree>>;

std::vector<Lane> qkern_lanes();

struct KnownPeer {
  std::string name;
  std::string remedy;  ///< How to get it.
  Peer (*load)();      ///< Null if this build lacks it.
};
std::vector<KnownPeer> known_peers();

// Each is defined only if CMake found the library.
Peer onednn_peer();
Peer onnxruntime_peer();
Peer xnnpack_peer();
Peer ggml_peer();

}  // namespace qkern::bench::versus
