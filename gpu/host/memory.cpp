#include <qkern/gpu/arena.hpp>
#include <qkern/gpu/memory.hpp>

#include <new>

#include "host/arguments.hpp"
#include "host/runtime.hpp"

namespace qkern::gpu {
namespace detail {

void* allocate(std::size_t count, std::size_t element_bytes) {
  const std::size_t bytes =
      Arguments("gpu::DeviceBuffer").product("the buffer", count, element_bytes);
  void* memory = nullptr;
  if (bytes == 0) return memory;
  const OutsideCapture outside;
  if (const hipError_t status = hipMalloc(&memory, bytes); status != hipSuccess) {
    check(status, ("hipMalloc of " + std::to_string(bytes) + " bytes").c_str());
  }
  return memory;
}

void release(void* memory) noexcept {
  const OutsideCapture outside;
  static_cast<void>(hipFree(memory));
}

void transfer(Direction direction, const void* from, std::size_t from_count, void* to,
              std::size_t to_count, std::size_t element_bytes, Launch launch) {
  struct Route {
    const char* function;
    hipMemcpyKind kind;
  };
  constexpr Route kRoutes[] = {{"gpu::upload", hipMemcpyHostToDevice},
                               {"gpu::download", hipMemcpyDeviceToHost},
                               {"gpu::copy", hipMemcpyDeviceToDevice}};
  const Route& route = kRoutes[static_cast<std::size_t>(direction)];
  const Arguments arguments(route.function);
  arguments.exactly("to", to_count, from_count);
  const std::size_t bytes = from_count * element_bytes;
  if (bytes == 0) return;
  if (direction == Direction::on_device) {
    const auto extent = [&](const char* name, const void* memory) {
      return arguments.holds(name, DeviceSpan(static_cast<const std::byte*>(memory), bytes), bytes);
    };
    arguments.apart(extent("to", to), {extent("from", from)});
  }
  const OutsideCapture outside;
  check(hipMemcpyAsync(to, from, bytes, route.kind, stream_of(launch)), "hipMemcpyAsync");
  if (direction != Direction::on_device) {
    check(hipStreamSynchronize(stream_of(launch)), "hipStreamSynchronize");
  }
}

void check_subspan(std::size_t offset, std::size_t count, std::size_t size) {
  if (offset <= size && count <= size - offset) return;
  Arguments("gpu::DeviceSpan::subspan")
      .refuse(std::to_string(count) + " values from " + std::to_string(offset) +
              " reach past the span's " + std::to_string(size));
}

WeightStorage::WeightStorage(std::size_t size, WeightArena* arena) : device(current_device()) {
  if (arena != nullptr) Arguments("gpu::Weights").on_current_device("the arena", arena->device());
  if (arena == nullptr) owned = DeviceBuffer<std::byte>(size);
  const auto memory = arena != nullptr ? arena->alloc<std::byte>(size) : owned.span();
  if (!memory) throw std::bad_alloc();
  bytes = *memory;
}

}  // namespace detail

WeightArena::WeightArena(std::size_t bytes) {
  if (bytes > SIZE_MAX - (kAlignment - 1)) {
    Arguments("gpu::WeightArena")
        .refuse("rounding up " + std::to_string(bytes) + " bytes overflows");
  }
  if (bytes == 0) return;
  device_ = current_device();
  block_ = DeviceBuffer<std::byte>(aligned_size(bytes));
  const OutsideCapture outside;
  check(hipMemsetAsync(block_.data(), 0, block_.size(), nullptr), "hipMemsetAsync");
  check(hipStreamSynchronize(nullptr), "hipStreamSynchronize");
}

void* WeightArena::take(std::size_t bytes) {
  std::byte* memory = block_.data() + offset();
  offset_ = offset() + aligned_size(bytes);
  return memory;
}

}  // namespace qkern::gpu
