// Stands in for a BLAS on the emulator, so that the vendor's rows can be checked there.
#include "groups/gpu/vendor.hpp"
#include "kernels/grid.hpp"

namespace qkern::bench::vendor {
namespace {

template <class T>
auto value_of(T element) {
  if constexpr (std::is_same_v<T, gpu::Half>) {
    return gpu::to_float(element);
  } else {
    return +element;
  }
}

template <class T>
__global__ void plain_product(Product p) {
  using Sum = decltype(value_of(T{}));
  const auto [m, n, k] = p.shape;
  for (std::size_t i = gpu::kernels::grid_thread(); i < m * n; i += gpu::kernels::grid_threads()) {
    double sum = 0;
    for (std::size_t j = 0; j < k; ++j) {
      const T weight = static_cast<const T*>(p.b)[p.b_is_k_by_n ? j * n + i % n : i % n * k + j];
      sum += value_of(static_cast<const T*>(p.a)[i / n * k + j]) * value_of(weight);
    }
    static_cast<Sum*>(p.c)[i] = static_cast<Sum>(sum);
  }
}

}  // namespace

std::string_view name() {
  return "plain loops";
}

void multiply(const Product& product, const gpu::Stream& stream) {
  void (*const by_type[])(Product) = {plain_product<float>, plain_product<gpu::Half>,
                                      plain_product<std::int8_t>};
  gpu::kernels::queue("plain_product", by_type[static_cast<std::size_t>(product.type)], 1,
                      {&stream}, product);
}

}  // namespace qkern::bench::vendor
