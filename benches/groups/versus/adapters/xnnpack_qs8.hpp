// XNNPACK's signed 8-bit fully connected operator, which rounds its output to int8.
#pragma once

#include <pthreadpool.h>
#include <qkern/plugin.h>
#include <xnnpack.h>

#include <map>
#include <stdexcept>
#include <string>

#include "groups/versus/adapters/owned.hpp"
#include "groups/versus/adapters/problems.hpp"

namespace qkern::bench::versus {

inline void check(xnn_status status, const char* call) {
  if (status == xnn_status_success) return;
  throw std::runtime_error(std::string(call) + " returned status " + std::to_string(status));
}

/// Starts the library. All products share one pool, as a model's do; one thread needs none.
inline pthreadpool_t start_xnnpack(int threads) {
  static auto* const kPools = new std::map<int, pthreadpool_t>;
  check(xnn_initialize(nullptr), "xnn_initialize");
  pthreadpool_t& pool = (*kPools)[threads];
  if (pool == nullptr && threads > 1) pool = pthreadpool_create(static_cast<std::size_t>(threads));
  return pool;
}

// The operator's last arguments are optional caches, of which each version has its own number.
template <class... Arguments>
xnn_status create_without_caches(auto create, xnn_operator_t* made, Arguments... arguments) {
  if constexpr (std::is_invocable_v<decltype(create), Arguments..., xnn_operator_t*>) {
    return create(arguments..., made);
  } else {
    return create_without_caches(create, made, arguments..., nullptr);
  }
}

class Qs8Product : public Takes<kInt8Problem> {
 public:
  explicit Qs8Product(const qkern_problem& problem)
      : m_(problem.m), pool_(start_xnnpack(problem.threads)) {
    constexpr std::int8_t kZeroPoint = 0;
    xnn_operator_t made = nullptr;
    check(create_without_caches(xnn_create_fully_connected_nc_qs8, &made, problem.k, problem.n,
                                /*input_stride=*/problem.k, /*output_stride=*/problem.n, kZeroPoint,
                                /*input_scale=*/1.0F, /*kernel_scale=*/1.0F,
                                static_cast<const std::int8_t*>(problem.weights), /*bias=*/nullptr,
                                kZeroPoint, qs8_output_scale(problem.k), std::int8_t{-128},
                                std::int8_t{127}, /*flags=*/0U),
          "xnn_create_fully_connected_nc_qs8");
    operator_.reset(made);
  }

  void run(const void* a, void* out) {
    if (a != a_ || out != out_) bind(a, out);
    check(xnn_run_operator(operator_.get(), pool_), "xnn_run_operator");
  }

 private:
  void bind(const void* a, void* out) {
    a_ = static_cast<const std::int8_t*>(a);
    out_ = static_cast<std::int8_t*>(out);
#ifdef QKERN_XNNPACK_2022
    const xnn_status status =
        xnn_setup_fully_connected_nc_qs8(operator_.get(), m_, a_, out_, pool_);
#else
    check(xnn_reshape_fully_connected_nc_qs8(operator_.get(), m_, pool_), "xnn_reshape");
    const xnn_status status = xnn_setup_fully_connected_nc_qs8(operator_.get(), a_, out_);
#endif
    check(status, "xnn_setup_fully_connected_nc_qs8");
  }

  std::size_t m_;
  pthreadpool_t pool_;
  Owned<xnn_operator, xnn_delete_operator> operator_;
  const std::int8_t* a_ = nullptr;
  std::int8_t* out_ = nullptr;
};

}  // namespace qkern::bench::versus
