// Per-call options, and the choice of instruction set.
#pragma once

#include <array>
#include <atomic>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "qkern/base/config.hpp"
#include "qkern/base/cpu.hpp"
#include "qkern/base/error.hpp"
#include "qkern/base/read_order.hpp"
#include "qkern/base/thread_pool.hpp"

namespace qkern {

/// What a product makes of its f32 activations. See activations_used.
enum class Activations {
  f32,       ///< they are used as they are
  int8,      ///< quantized, with a scale for each 32
  int8_row,  ///< quantized, with one scale a row; for row_int8 and row_int4 weights
  bf16       ///< rounded to bf16; for bf16 weights
};

QKERN_VERSIONED inline constexpr std::array all_activations = {
    Activations::f32, Activations::int8, Activations::int8_row, Activations::bf16};

enum class Isa {
  automatic,
  reference,
  portable,
  avx2,
  avx_vnni,
  avx512_vnni,
  neon_dotprod,
  neon_i8mm,
  amx
};

/// One of `count` parts of a call, for a caller that runs the parts on threads of its own.
struct Share {
  int index = 0;
  int count = 1;
};

struct QKERN_VERSIONED Options {
  int threads = 0;  ///< 0: chosen from the size of the work
  Activations activations = Activations::f32;
  Isa isa = Isa::automatic;
  ThreadPool* pool = nullptr;  ///< the caller's threads, in place of qkern's own
  Share share = {};  ///< of several, runs on the calling thread and writes only its own outputs
};

/// The kind of tile that a product's rows called for; `none` for plain loops.
enum class Tiles { none, one_row, few_rows, many_rows };

/// What a product really ran.
struct QKERN_VERSIONED ProductPath {
  Isa isa;
  Activations activations;
  Tiles tiles;
  int threads;                                  ///< among which the work was shared out
  ReadOrder read_order = ReadOrder::automatic;  ///< `automatic` if its tiles have only one
};

/// Every tier; of those that one CPU supports, the later is the faster.
QKERN_VERSIONED inline constexpr std::array all_isas = {
    Isa::reference,   Isa::portable,     Isa::avx2,      Isa::avx_vnni,
    Isa::avx512_vnni, Isa::neon_dotprod, Isa::neon_i8mm, Isa::amx};

namespace detail::inline QKERN_RELEASE {
// Outside the flags' namespace: the whole program shares one choice.
inline std::atomic<Isa> chosen_isa{Isa::automatic};
inline thread_local ProductPath last_path{};
}  // namespace detail::inline QKERN_RELEASE

inline namespace QKERN_FLAGS {

/// The enumerator's name, or "unknown" for an `isa` that is none.
constexpr std::string_view isa_name(Isa isa) noexcept {
  switch (isa) {
    case Isa::automatic:
      return "automatic";
    case Isa::reference:
      return "reference";
    case Isa::portable:
      return "portable";
    case Isa::avx2:
      return "avx2";
    case Isa::avx_vnni:
      return "avx_vnni";
    case Isa::avx512_vnni:
      return "avx512_vnni";
    case Isa::neon_dotprod:
      return "neon_dotprod";
    case Isa::neon_i8mm:
      return "neon_i8mm";
    case Isa::amx:
      return "amx";
  }
  return "unknown";
}

/// The tier of that `name`, if there is one.
constexpr std::optional<Isa> parse_isa(std::string_view name) noexcept {
  if (name == isa_name(Isa::automatic)) return Isa::automatic;
  for (const Isa isa : all_isas) {
    if (name == isa_name(isa)) return isa;
  }
  return std::nullopt;
}

/// Whether this program holds the kernels of `isa`.
constexpr bool isa_built_in(Isa isa) noexcept {
#if defined(QKERN_X86_64)
  if (isa == Isa::avx2 || isa == Isa::avx_vnni || isa == Isa::avx512_vnni || isa == Isa::amx)
    return true;
#elif defined(QKERN_AARCH64)
  if (isa == Isa::neon_dotprod || isa == Isa::neon_i8mm) return true;
#endif
  return isa == Isa::automatic || isa == Isa::reference || isa == Isa::portable;
}

/// Whether this CPU and operating system can run `isa`. For `amx`, that asks Linux for its use.
inline bool isa_supported(Isa isa) noexcept {
  const detail::CpuFeatures cpu = detail::cpu_features();
  switch (isa) {
    case Isa::avx2:
      return cpu.avx2;
    case Isa::avx_vnni:
      return cpu.avx_vnni;
    case Isa::avx512_vnni:
      return cpu.avx512_vnni;
    case Isa::neon_dotprod:
      return cpu.neon_dotprod;
    case Isa::neon_i8mm:
      return cpu.neon_i8mm;
    case Isa::amx:
      return cpu.amx && detail::may_use_amx();
    default:
      return isa_built_in(isa);
  }
}

/// The fastest tier that this CPU supports.
inline Isa best_isa() noexcept {
  Isa best = Isa::portable;
  for (const Isa isa : all_isas) {
    if (isa_supported(isa)) best = isa;
  }
  return best;
}

}  // namespace QKERN_FLAGS

namespace detail::inline QKERN_FLAGS {

/// Whether the tier has Activations::bf16 on this CPU.
inline bool multiplies_bf16(Isa isa) noexcept {
  return isa == Isa::reference || isa == Isa::amx ||
         (isa == Isa::avx512_vnni && cpu_features().fast_bf16_dot);
}

inline void require_supported(const char* function, const char* argument, Isa isa) {
  if (isa_supported(isa)) return;
  fail_in(function, "%s is %s, which this CPU lacks; expected one it supports, such as %s",
          argument, isa_name(isa).data(), isa_name(best_isa()).data());
}

[[gnu::cold]] inline Isa isa_from_environment() {
  const char* name = std::getenv("QKERN_ISA");
  if (name == nullptr || *name == '\0') return best_isa();
  const std::optional<Isa> isa = parse_isa(name);
  if (!isa) {
    fail_in("default_isa",
            "QKERN_ISA is \"%.64s\", expected automatic, reference, portable, avx2, avx_vnni, "
            "avx512_vnni, neon_dotprod, neon_i8mm or amx",
            name);
  }
  require_supported("default_isa", "QKERN_ISA", *isa);
  return *isa == Isa::automatic ? best_isa() : *isa;
}

}  // namespace detail::inline QKERN_FLAGS

inline namespace QKERN_FLAGS {

/// What Isa::automatic means: the tier given to set_default_isa, else the one that the environment
/// variable QKERN_ISA names, else the best. Throws std::invalid_argument if that is unknown or
/// unsupported.
inline Isa default_isa() {
  Isa isa = detail::chosen_isa.load(std::memory_order_relaxed);
  if (isa != Isa::automatic) return isa;
  const Isa found = detail::isa_from_environment();
  return detail::chosen_isa.compare_exchange_strong(isa, found) ? found : isa;
}

/// What the calling thread's last product ran; of several matrices, the last. The tier is
/// Isa::automatic until there has been one.
inline ProductPath last_product_path() noexcept {
  return detail::last_path;
}

/// Makes `isa` the tier of every later call in the process; Isa::automatic undoes that. Throws
/// std::invalid_argument if this CPU lacks it.
inline void set_default_isa(Isa isa) {
  detail::require_supported("set_default_isa", "isa", isa);
  detail::chosen_isa.store(isa, std::memory_order_relaxed);
}

}  // namespace QKERN_FLAGS
}  // namespace qkern
