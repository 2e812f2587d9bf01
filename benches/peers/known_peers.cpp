#include <algorithm>

#include "peers/peer.hpp"
#include "support/usage_error.hpp"

namespace qkern::bench::versus {
namespace {

constexpr const char* kPackaged = "`make versus` installs it";
constexpr const char* kNotBuilt = "not found at build time";
// Rounding to a step of 5/127 deviations costs 1.1%.
constexpr double kRoundedOutputError = 0.03;

Peer with_linked_lanes(Peer peer, Linked (*start)(Isa)) {
  if (start == nullptr) {
    peer.absence = kNotBuilt;
    return peer;
  }
  const Linked linked = start(default_isa());
  peer.description = linked.description;
  for (std::size_t i = 0; i < peer.lanes.size(); ++i) peer.lanes[i].make = linked.factories.at(i);
  return peer;
}

Peer with_plugin(Peer peer) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path file = fs::read_symlink("/proc/self/exe", ignored).parent_path() / "../lib/qkern" /
                        (peer.name + ".so");
  if (!fs::exists(file, ignored)) {
    peer.absence = kNotBuilt;
    return peer;
  }
  try {
    Plugin plugin = Plugin::load(file.lexically_normal(), Plugin::Binding::lazy);
    peer.description = plugin.description;
    peer.kernels = std::move(plugin.kernels);
  } catch (const UsageError& error) {
    peer.absence = error.what();
  }
  return peer;
}

Peer ggml() {
  Peer peer = with_plugin({.name = "ggml",
                           .remedy = "install it and configure with -Dggml_ROOT=PREFIX",
                           .lanes = {{Kernel::int8, "ggml_q8_0", kQuantizedError, {}, 32},
                                     {Kernel::int4, "ggml_q4_0", kQuantizedError}},
                           .kernel_names = {"ggml", "ggml_plain"}});
  if (!peer.absence.empty()) return peer;
  peer.lanes[0].make = int8_as_q8_0_through(peer.kernels.front());
  peer.lanes[1].make = q4_0_through(peer.kernels.front());
  return peer;
}

// The one of 2022 has only the second kernel.
Peer xnnpack() {
  Peer peer = with_plugin({.name = "xnnpack",
                           .remedy = "configure with -DQKERN_XNNPACK_PREFIX=PREFIX",
                           .lanes = {{Kernel::int8, "xnnpack_qs8", kRoundedOutputError}},
                           .kernel_names = {"xnnpack"},
                           .only_formats = {"f32", "f16", "bf16", "q4_0", "row_int8", "row_int4"}});
  if (!peer.absence.empty()) return peer;
  peer.kernels.front()->needs_positive_scales = true;
  peer.lanes[0].make = qs8_through(peer.kernels.back());
  peer.kernels.pop_back();
  return peer;
}

}  // namespace

std::vector<Peer> load_peers() {
  using enum Kernel;
  return {with_linked_lanes({.name = "onednn",
                             .remedy = kPackaged,
                             .lanes = {{int8, "onednn_u8s8", kSaturatingError},
                                       {int8, "onednn_conv_u8s8", kSaturatingError},
                                       {layer_norm, "onednn", kFloatError}}},
                            QKERN_START_onednn),
          with_linked_lanes({.name = "onnxruntime",
                             .remedy = kPackaged,
                             .lanes = {{int8, "ort_u8u8", 0},
                                       {int8, "ort_u8s8", kSaturatingError},
                                       {int4, "ort_nbits", kQuantizedError},
                                       {int4_f32, "ort_nbits", kFloatError},
                                       {layer_norm, "ort", kFloatError}}},
                            QKERN_START_onnxruntime),
          xnnpack(), ggml(),
          with_plugin({.name = "ik",
                       .remedy = "install ik_llama.cpp and configure with -DQKERN_IK_PREFIX=PREFIX",
                       .kernel_names = {"ik", "ik_plain"}})};
}

}  // namespace qkern::bench::versus
