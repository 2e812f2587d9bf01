// What ggml calls when it loads this library. qkern joins the CPU back end as an extra buffer type,
// as ggml's own repacking does, so that a model stays one graph on ggml's threads.
#include <cstdlib>
#include <stdexcept>
#include <string>

#include <qkern/options.hpp>

#include "buffer.hpp"
#include "device.hpp"
#include "host.hpp"
#include "operations.hpp"
#include "traits.h"
#include "unpacked.hpp"

// The CPU back end has these too, but is not linked.
ggml::cpu::tensor_traits::~tensor_traits() = default;
ggml::cpu::extra_buffer_type::~extra_buffer_type() = default;

namespace qkern::adapter {
namespace {

// A GPU fetches weights from the host for a long prompt, and needs them as the file has them.
bool a_gpu_wants(const ggml_tensor& op) {
  for (std::size_t i = 0; i < ggml_backend_dev_count(); ++i) {
    ggml_backend_device* const device = ggml_backend_dev_get(i);
    const enum ggml_backend_dev_type type = ggml_backend_dev_type(device);
    if (type != GGML_BACKEND_DEVICE_TYPE_GPU && type != GGML_BACKEND_DEVICE_TYPE_IGPU) continue;
    if (op.op == GGML_OP_GET_ROWS) return true;
    if (ggml_backend_dev_offload_op(device, &op) && ggml_backend_dev_supports_op(device, &op))
      return true;
  }
  return false;
}

// llama.cpp asks before it loads each weight, with a sample of its use on a long prompt.
bool takes_offer(const ggml_tensor& op, const ggml_tensor& weights) {
  // The output head may be the embeddings, which would otherwise be held twice.
  const bool worth_packing =
      op.op != GGML_OP_GET_ROWS || std::string_view(weights.name) == "token_embd.weight";
  const bool taken = op.src[0] == &weights && can_run(op) && worth_packing && !a_gpu_wants(op);
  note_offer(weights, taken);
  return taken;
}

// Its sample is in an empty buffer of no use yet. A graph that is only being sized has no data
// either.
bool is_offer(const ggml_tensor* tensor) {
  return tensor != nullptr && is_ours(*tensor) && tensor->data == nullptr &&
         ggml_backend_buffer_get_usage(tensor->buffer) == GGML_BACKEND_BUFFER_USAGE_ANY;
}

bool runs_packed(const ggml_tensor& op) {
  return is_packed(op.src[0]) && can_run(op);
}

class Extension final : public ggml::cpu::extra_buffer_type, ggml::cpu::tensor_traits {
 public:
  bool supports_op(ggml_backend_dev_t, const ggml_tensor* op) noexcept override try {
    for (const ggml_tensor* source : op->src) {
      if (is_offer(source)) return takes_offer(*op, *source);
    }
    return can_run(*op) || ggml_can_run(*op);
  } catch (const std::exception&) {
    return false;
  }

  // A tensor that is not packed is left to ggml's own kernels.
  tensor_traits* get_tensor_traits(const ggml_tensor* op) noexcept override {
    return touches_packed(*op) ? this : nullptr;
  }

 private:
  bool work_size(int, const ggml_tensor* op, std::size_t& size) noexcept override try {
    size = runs_packed(*op) ? work_bytes(*op) : 0;
    return true;
  } catch (const std::exception& error) {
    stop(*op, error.what());
  }

  bool compute_forward(ggml_compute_params* thread, ggml_tensor* op) noexcept override try {
    if (runs_packed(*op)) {
      run(*thread, *op);
    } else if (thread->ith == 0) {
      run_unpacked(*op);
    }
    return true;
  } catch (const std::exception& error) {
    stop(*op, error.what());
  }
};

bool is_listed(ggml_backend_buffer_type_t type) {
  void* const list =
      ggml_backend_reg_get_proc_address(host().cpu->reg, "ggml_backend_dev_get_extra_bufts");
  return list != nullptr &&
         *reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(list)(host().cpu) == type;
}

ggml_backend_reg_t attach() {
  const char* const variable = std::getenv("QKERN_GGML");
  const std::string mode = variable != nullptr ? variable : "";
  if (!mode.empty() && mode != "device") {
    throw std::runtime_error("QKERN_GGML is \"" + mode + "\", expected device or nothing");
  }
  const std::string tier(isa_name(default_isa()));
  static_cast<void>(read_orders());  // throws for a bad QKERN_READ_ORDER

  // Never destroyed, since a graph may still run as the process exits.
  static ggml::cpu::extra_buffer_type* const extension = new Extension;
  static ggml_backend_buffer_type type = make_buffer_type(host().cpu, extension);
  auto& types = host().extra_buffer_types;
  types.insert(types.begin(), &type);  // ahead of ggml's repacking
  if (!is_listed(&type)) {
    types.erase(types.begin());
    throw std::runtime_error("it was loaded after the first model");
  }
  say("attached to ggml " QKERN_GGML_VERSION " with the tier " + tier);
  return registration(mode == "device");
}

}  // namespace
}  // namespace qkern::adapter

extern "C" [[gnu::visibility("default")]] ggml_backend_reg_t ggml_backend_init() try {
  static ggml_backend_reg* const attached = qkern::adapter::attach();
  return attached;
} catch (const std::exception& refusal) {
  qkern::adapter::say(std::string("not attached, since ") + refusal.what());
  return nullptr;
}
