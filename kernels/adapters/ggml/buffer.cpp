#include "buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "host.hpp"
#include "stored_tensor.hpp"

namespace qkern::adapter {
namespace {

struct Offer {
  std::size_t bytes;
  bool taken;
};

// By name, since a weight may be offered several times.
std::map<std::string, Offer> offers;
std::mutex offers_mutex;

void report_offers() {
  const std::scoped_lock lock(offers_mutex);
  std::size_t all = 0;
  std::size_t taken = 0;
  for (const auto& [name, offer] : std::exchange(offers, {})) {
    all += offer.bytes;
    if (offer.taken) taken += offer.bytes;
  }
  if (all == 0) return;
  say("took " + std::to_string((taken * 100 + all / 2) / all) + "% of the CPU's " +
      std::to_string(all >> 20) + " MiB of weights");
}

// A model that llama.cpp has mapped would stay resident beside its packed copy. Pages of a shared,
// read-only mapping can be dropped without loss: they come back from the file if they are read.
void drop_if_mapped(std::span<const std::byte> bytes) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto start = reinterpret_cast<std::uintptr_t>(bytes.data());
  if (bytes.size() < 2 * page) return;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    const std::uintptr_t low = std::strtoull(line.c_str(), &rest, 16);
    const std::uintptr_t high = std::strtoull(rest + 1, &rest, 16);
    if (start >= high) continue;
    if (start >= low && start + bytes.size() <= high &&
        std::string_view(rest).starts_with(" r--s")) {
      bytes = bytes.subspan(-start % page);
      madvise(const_cast<std::byte*>(bytes.data()), bytes.size() / page * page, MADV_DONTNEED);
    }
    return;
  }
}

struct Contents {
  std::unique_ptr<void, decltype(&std::free)> memory;
  std::map<const void*, StoredTensor> tensors;  // by address
};

Contents& contents_of(ggml_backend_buffer_t buffer) {
  return *static_cast<Contents*>(buffer->context);
}

ggml_status init_tensor(ggml_backend_buffer_t buffer, ggml_tensor* tensor) noexcept try {
  if (format_of(*tensor)) {
    auto& tensors = contents_of(buffer).tensors;
    tensor->extra = &tensors.insert_or_assign(tensor->data, StoredTensor(*tensor)).first->second;
  }
  return GGML_STATUS_SUCCESS;
} catch (const std::exception&) {
  return GGML_STATUS_ALLOC_FAILED;
}

void set_tensor(ggml_backend_buffer_t, ggml_tensor* tensor, const void* data, std::size_t offset,
                std::size_t size) noexcept try {
  if (StoredTensor* const packed = stored(*tensor)) {
    report_offers();
    const std::span bytes(static_cast<const std::byte*>(data), size);
    packed->write(tensor->view_offs + offset, bytes);
    drop_if_mapped(bytes);
  } else {
    std::memcpy(static_cast<std::byte*>(tensor->data) + offset, data, size);
  }
} catch (const std::exception& error) {
  stop(*tensor, error.what());
}

void get_tensor(ggml_backend_buffer_t, const ggml_tensor* tensor, void* data, std::size_t offset,
                std::size_t size) noexcept try {
  if (const StoredTensor* const packed = stored(*tensor)) {
    packed->read(tensor->view_offs + offset, {static_cast<std::byte*>(data), size});
  } else {
    std::memcpy(data, static_cast<const std::byte*>(tensor->data) + offset, size);
  }
} catch (const std::exception& error) {
  stop(*tensor, error.what());
}

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, std::size_t size) noexcept try {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  void* memory = nullptr;
  if (posix_memalign(&memory, kHugePage, size) != 0) return nullptr;
  std::unique_ptr<void, decltype(&std::free)> owner(memory, std::free);
  madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);

  ggml_backend_buffer_i functions{};
  functions.free_buffer = [](ggml_backend_buffer_t buffer) { delete &contents_of(buffer); };
  functions.get_base = [](ggml_backend_buffer_t buffer) {
    return contents_of(buffer).memory.get();
  };
  functions.init_tensor = init_tensor;
  functions.set_tensor = set_tensor;
  functions.get_tensor = get_tensor;
  functions.clear = [](ggml_backend_buffer_t buffer, std::uint8_t value) {
    std::memset(contents_of(buffer).memory.get(), value, buffer->size);
    for (auto& [address, tensor] : contents_of(buffer).tensors) tensor.forget();
  };
  return ggml_backend_buffer_init(type, functions, new Contents{std::move(owner), {}}, size);
} catch (const std::bad_alloc&) {
  return nullptr;
}

std::size_t size_of(ggml_backend_buffer_type_t, const ggml_tensor* tensor) noexcept try {
  return format_of(*tensor) ? StoredTensor::bytes_needed(*tensor) : ggml_nbytes(tensor);
} catch (const std::exception& error) {
  stop(*tensor, error.what());
}

}  // namespace

ggml_backend_buffer_type make_buffer_type(ggml_backend_dev_t device, void* context) {
  ggml_backend_buffer_type_i functions{};
  functions.get_name = [](ggml_backend_buffer_type_t) { return "QKERN"; };
  functions.alloc_buffer = allocate;
  functions.get_alignment = [](ggml_backend_buffer_type_t) { return std::size_t{64}; };
  functions.get_alloc_size = size_of;
  return {functions, device, context};
}

bool is_ours(ggml_backend_buffer_type_t type) noexcept {
  return type->iface.alloc_buffer == allocate;
}

void note_offer(const ggml_tensor& weights, bool taken) {
  const std::scoped_lock lock(offers_mutex);
  offers[weights.name] = {ggml_nbytes(&weights), taken};
}

}  // namespace qkern::adapter
