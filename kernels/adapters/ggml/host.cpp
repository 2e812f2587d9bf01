#include "host.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <stdexcept>
#include <string>

#include "ggml-cpp.h"

namespace qkern::adapter {
namespace {

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

void require_version() {
  const std::string version = ggml_version();
  require(version.substr(0, version.find('-')) == QKERN_GGML_VERSION,
          "it was built for ggml " QKERN_GGML_VERSION ", and this is " + version);
  const std::string_view ours = QKERN_GGML_COMMIT;
  const std::string theirs = ggml_commit();
  require(
      ours.empty() || theirs == "unknown" || ours.starts_with(theirs.substr(0, theirs.find('-'))),
      "it was built for ggml at commit " QKERN_GGML_COMMIT ", and this is at " + theirs);
}

// Numbers and structs have changed within one version. Each is tried by asking ggml to read one
// of ours, whose members after the table of functions move when that does.
void require_layout(ggml_backend_reg& cpu) {
  require(cpu.api_version == GGML_BACKEND_API_VERSION,
          "this ggml has another interface for back ends");
  const auto is_named = [](ggml_op op, std::string_view name) { return ggml_op_name(op) == name; };
  require(is_named(GGML_OP_MUL_MAT, "MUL_MAT") && is_named(GGML_OP_MUL_MAT_ID, "MUL_MAT_ID") &&
              is_named(GGML_OP_GET_ROWS, "GET_ROWS") && is_named(GGML_OP_TRANSPOSE, "TRANSPOSE"),
          "this ggml numbers its operations in another way");

  const ggml_context_ptr context(ggml_init({ggml_tensor_overhead(), nullptr, true}));
  const ggml_tensor* const tensor = ggml_new_tensor_1d(context.get(), GGML_TYPE_F32, 3);
  struct {
    ggml_backend_device device;
    ggml_backend_buffer_type type;
    ggml_backend_buffer buffer;
    ggml_backend backend;
    void* room_for_larger_ones[32];
  } ours{};
  ours.device.reg = &cpu;
  ours.type.device = ours.backend.device = &ours.device;
  ours.buffer.buft = &ours.type;
  const auto* const end =
      static_cast<const char*>(ggml_get_mem_buffer(context.get())) + ggml_tensor_overhead();
  require(reinterpret_cast<const char*>(tensor + 1) == end &&
              ggml_get_name(tensor) == tensor->name &&
              ggml_backend_dev_backend_reg(&ours.device) == &cpu &&
              ggml_backend_buft_get_device(&ours.type) == &ours.device &&
              ggml_backend_buffer_get_type(&ours.buffer) == &ours.type &&
              ggml_backend_get_device(&ours.backend) == &ours.device,
          "this ggml lays its structs out in another way");
}

Host find_host() {
  require_version();
  ggml_backend_reg* const cpu = ggml_backend_reg_by_name("CPU");
  require(cpu != nullptr, "ggml's CPU back end is not loaded");
  require_layout(*cpu);

  Dl_info where{};
  dladdr(reinterpret_cast<void*>(cpu->iface.get_name), &where);
  void* const library = dlopen(where.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  const auto symbol = [library](const std::string& name) {
    void* const address = dlsym(library, name.c_str());
    require(address != nullptr, "ggml's CPU back end does not export " + name);
    return address;
  };
  using List = std::vector<ggml_backend_buffer_type_t>& (*)();
  return {ggml_backend_reg_dev_get(cpu, 0),
          reinterpret_cast<decltype(Host::barrier)>(symbol("ggml_barrier")),
          reinterpret_cast<List>(symbol("_Z39ggml_backend_cpu_get_extra_buffer_typesv"))()};
}

}  // namespace

const Host& host() {
  static const Host found = find_host();
  return found;
}

void set_cpu_threads(ggml_backend_t cpu, int threads) {
  void* const set =
      ggml_backend_reg_get_proc_address(host().cpu->reg, "ggml_backend_set_n_threads");
  reinterpret_cast<ggml_backend_set_n_threads_t>(set)(cpu, threads);
}

void say(std::string_view line) noexcept {
  std::fprintf(stderr, "qkern: %.*s\n", static_cast<int>(line.size()), line.data());
}

void stop(const ggml_tensor& tensor, const char* reason) noexcept {
  ggml_abort(__FILE__, __LINE__, "qkern: %s: %s", tensor.name, reason);
}

}  // namespace qkern::adapter
