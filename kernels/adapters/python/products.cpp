// matmul, on qkern's threads or on PyTorch's.
#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <thread>

#include <qkern/matmul.hpp>

#include "bindings.hpp"

namespace qkern::python {
namespace {

using namespace nb::literals;

constexpr std::array<std::string_view, all_activations.size()> kActivationNames{"f32", "int8",
                                                                                "int8_row", "bf16"};

Activations activations_named(std::string_view name) {
  const auto* const found = std::ranges::find(kActivationNames, name);
  if (found != kActivationNames.end())
    return static_cast<Activations>(found - kActivationNames.begin());
  throw std::invalid_argument("activations is \"" + std::string(name) +
                              "\", expected f32, int8, int8_row or bf16");
}

void require_shape(const char* argument, const FloatRows& rows,
                   std::span<const std::size_t> shape) {
  if (std::ranges::equal(rows.shape(), shape)) return;
  throw std::invalid_argument(std::string(argument) + " has shape " + text_of_shape(rows.shape()) +
                              ", expected " + text_of_shape(shape));
}

nb::object multiply(const Weights& weights, nb::handle a_object, nb::handle bias_object,
                    nb::handle out_object, const Options& options) {
  const FloatRows a("a", a_object, FloatRows::Use::read);
  if (a.shape().empty() || a.shape().back() != weights.cols()) {
    throw std::invalid_argument("a has shape " + text_of_shape(a.shape()) + ", expected (..., " +
                                std::to_string(weights.cols()) + ") for weights of shape " +
                                text_of_shape(std::array{weights.rows(), weights.cols()}));
  }
  std::optional<FloatRows> bias;
  if (!bias_object.is_none()) {
    require_shape("bias", bias.emplace("bias", bias_object, FloatRows::Use::read),
                  std::array{weights.rows()});
  }
  const auto write = [&](std::span<float> out, std::size_t stride) {
    const Unlocked unlocked;
    matmul(weights, Strided(a.values(), a.stride()), a.count(), out,
           {.bias = bias ? bias->values() : std::span<float>(), .stride = stride}, options);
  };

  std::vector shape(a.shape().begin(), a.shape().end());
  shape.back() = weights.rows();
  if (out_object.is_none()) {
    const NewArray out(shape);
    write(out.values, 0);
    return a.is_tensor() ? as_tensor(out.object) : out.object;
  }
  const FloatRows out("out", out_object, FloatRows::Use::write);
  require_shape("out", out, shape);
  write(out.values(), out.stride());
  out.write_back();
  return nb::borrow(out_object);
}

// The threads of an OpenMP runtime that the process has loaded. GOMP_parallel is what GCC compiles
// a region to, and LLVM's and Intel's runtimes have it too.
class BorrowedOpenMp final : public ThreadPool {
 public:
  using Parallel = void (*)(void (*body)(void*), void* context, unsigned threads, unsigned flags);

  BorrowedOpenMp(Parallel parallel, int threads) : parallel_(parallel), threads_(threads) {}

  [[nodiscard]] int threads() const override { return threads_; }

  void run(int count, Task task) override {
    Region region{task, count};
    parallel_([](void* context) { static_cast<Region*>(context)->take_part(); }, &region,
              static_cast<unsigned>(threads_), 0);
    while (region.next < count) task(region.next++);  // a nested region has only one thread
  }

 private:
  struct Region {
    Task task;
    int count;
    std::thread::id caller = std::this_thread::get_id();
    std::atomic<int> next = 1;

    void take_part() {
      const int index = std::this_thread::get_id() == caller ? 0 : next++;
      if (index < count) task(index);
    }
  };

  Parallel parallel_;
  int threads_;
};

}  // namespace

void bind_products(nb::module_& module) {
  module.def(
      "matmul",
      [](const Weights& w, nb::handle a, nb::handle bias, std::string_view activations, int threads,
         nb::handle out) {
        return multiply(w, a, bias, out, {threads, activations_named(activations)});
      },
      "w"_a, "a"_a.none(), "bias"_a = nb::none(), "activations"_a = "f32", "threads"_a = 0,
      "out"_a = nb::none(), "y[..., rows] = a[..., cols] @ w.T + bias");
  module.def(
      "matmul_in_openmp",
      [](std::uintptr_t gomp_parallel, int threads, const Weights& w, nb::handle a, nb::handle bias,
         std::string_view activations) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): ctypes found it
        BorrowedOpenMp pool(reinterpret_cast<BorrowedOpenMp::Parallel>(gomp_parallel), threads);
        return multiply(w, a, bias, nb::none(),
                        {.activations = activations_named(activations), .pool = &pool});
      },
      "gomp_parallel"_a, "threads"_a, "w"_a, "a"_a, "bias"_a.none(), "activations"_a);
  module.def("last_product_path", [] {
    const ProductPath path = last_product_path();
    nb::dict facts;
    facts["isa"] = isa_name(path.isa);
    facts["activations"] = kActivationNames.at(static_cast<std::size_t>(path.activations));
    facts["threads"] = path.threads;
    return facts;
  });
}

}  // namespace qkern::python
