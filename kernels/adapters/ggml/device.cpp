#include "device.hpp"

#include <new>
#include <string_view>

#include "buffer.hpp"
#include "host.hpp"
#include "operations.hpp"

namespace qkern::adapter {
namespace {

constexpr const char* kName = "QKERN";

ggml_backend_t cpu_of(ggml_backend_t backend) {
  return static_cast<ggml_backend_t>(backend->context);
}

void set_threads(ggml_backend_t backend, int threads) {
  set_cpu_threads(cpu_of(backend), threads);
}

ggml_backend_t start_backend(ggml_backend_dev_t device, const char*) {
  static ggml_guid guid = {'q', 'k', 'e', 'r', 'n'};
  ggml_backend_i functions{};
  functions.get_name = [](ggml_backend_t) { return kName; };
  functions.free = [](ggml_backend_t backend) {
    ggml_backend_free(cpu_of(backend));
    delete backend;
  };
  functions.graph_compute = [](ggml_backend_t backend, ggml_cgraph* graph) {
    return ggml_backend_graph_compute(cpu_of(backend), graph);
  };
  return new (std::nothrow)
      ggml_backend{&guid, functions, device, ggml_backend_dev_init(host().cpu, nullptr)};
}

bool supports(ggml_backend_dev_t, const ggml_tensor* op) {
  if (only_describes(*op)) return true;
  return can_run(*op) && (op->src[0]->buffer == nullptr || is_ours(*op->src[0]));
}

ggml_backend_device make_device(ggml_backend_reg_t owner) {
  ggml_backend_device_i functions{};
  functions.get_name = functions.get_description = [](ggml_backend_dev_t) { return kName; };
  functions.get_memory = [](ggml_backend_dev_t, std::size_t* free, std::size_t* total) {
    *free = *total = 0;
  };
  functions.get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_ACCEL; };
  functions.get_props = [](ggml_backend_dev_t, ggml_backend_dev_props* properties) {
    properties->name = properties->description = kName;
    properties->type = GGML_BACKEND_DEVICE_TYPE_ACCEL;
  };
  functions.init_backend = start_backend;
  functions.get_buffer_type = [](ggml_backend_dev_t device) {
    static ggml_backend_buffer_type type = make_buffer_type(device, nullptr);
    return &type;
  };
  functions.supports_op = supports;
  functions.supports_buft = [](ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
    return type->device == device || ggml_backend_buft_is_host(type);
  };
  return {functions, owner, nullptr};
}

}  // namespace

ggml_backend_reg_t registration(bool with_device) {
  static const std::size_t devices = with_device ? 1 : 0;
  static ggml_backend_reg entry = [] {
    ggml_backend_reg_i functions{};
    functions.get_name = [](ggml_backend_reg_t) { return kName; };
    functions.get_device_count = [](ggml_backend_reg_t) { return devices; };
    functions.get_device = [](ggml_backend_reg_t owner, std::size_t) {
      static ggml_backend_device device = make_device(owner);
      return &device;
    };
    functions.get_proc_address = [](ggml_backend_reg_t, const char* name) {
      return std::string_view(name) == "ggml_backend_set_n_threads"
                 ? reinterpret_cast<void*>(set_threads)
                 : nullptr;
    };
    return ggml_backend_reg{GGML_BACKEND_API_VERSION, functions, nullptr};
  }();
  return &entry;
}

}  // namespace qkern::adapter
