#include "groups/versus/peers.hpp"

#include <algorithm>

#include "groups/versus/contests.hpp"
#include "support/race_names.hpp"
#include "support/usage_error.hpp"

namespace qkern::bench::versus {
namespace {

constexpr const char* kPackaged = "`make versus` installs it";
constexpr const char* kNotBuilt = "not found at build time";

// A peer's error is reported, not judged. These limits only catch a library that is called wrongly.
constexpr Accuracy kFloatError{1e-4};
constexpr Accuracy kQuantizedError{0.02};
constexpr double kSaturatingError = 0.5;
constexpr double kRoundedOutputError = 0.03;  // a step of 5/127 deviations costs 1.1%

Peer linked(Peer peer, Plugin (*start)()) {
  if (start != nullptr) peer.connect(start());
  if (start == nullptr) peer.absence = kNotBuilt;
  return peer;
}

Peer loaded(Peer peer) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path file = fs::read_symlink("/proc/self/exe", ignored).parent_path() / "../lib/qkern" /
                        (peer.name + ".so");
  try {
    if (!fs::exists(file, ignored)) throw UsageError(kNotBuilt);
    peer.connect(Plugin::load(file.lexically_normal(), Plugin::Binding::lazy));
  } catch (const UsageError& error) {
    peer.absence = error.what();
  }
  return peer;
}

// Q4_0 weights with each scale replaced by its size. They take a kernel just as long.
Matrix with_positive_scales(Matrix matrix) {
  if (matrix.format != format_name(Format::q4_0)) return matrix;
  matrix.distinct_rows = [make = matrix.distinct_rows] {
    const SharedBytes given = make();
    std::vector<std::byte> bytes(given.view.begin(), given.view.end());
    const std::size_t block_bytes = file_bytes(Format::q4_0, 1, block_depth(Format::q4_0));
    for (std::size_t block = 0; block < bytes.size(); block += block_bytes) {
      bytes[block] |= std::byte{1};  // never zero
      bytes[block + 1] &= std::byte{0x7F};
    }
    return SharedBytes::copy_of(std::span(bytes));
  };
  return matrix;
}

}  // namespace

void Peer::connect(const Plugin& plugin) {
  description = plugin.description;
  for (Lane& lane : lanes) {
    const auto found = std::ranges::find(plugin.kernels, lane.kernel_name, &PluginKernel::name);
    if (found != plugin.kernels.end()) lane.kernel = *found;
  }
}

std::vector<Peer> load_peers() {
  using enum Int8Types;
  return {linked({"onednn",
                  kPackaged,
                  {int8_lane("onednn_u8s8", u8_to_raw_s32, kSaturatingError, Multiplier::int4),
                   int8_lane("onednn_conv_u8s8", u8_to_raw_s32, kSaturatingError, Multiplier::int4),
                   norm_lane("onednn", "onednn")}},
                 QKERN_START_onednn),
          linked({"onnxruntime",
                  kPackaged,
                  {int8_lane("ort_u8u8", u8_to_s32, 0, Multiplier::int8),
                   int8_lane("ort_u8s8", u8_to_s32, kSaturatingError, Multiplier::int4),
                   int4_lane("ort_nbits", kInt4, "ort_nbits", kQuantizedError),
                   int4_lane("ort_nbits", kInt4F32, "ort_nbits_f32", kFloatError),
                   {"ort_nbits", {"q8_0"}},
                   norm_lane("ort", "ort")}},
                 QKERN_START_onnxruntime),
          loaded({"xnnpack",
                  "configure with -DQKERN_XNNPACK_PREFIX=PREFIX",
                  {int8_lane("xnnpack_qs8", s8_to_s8, kRoundedOutputError, Multiplier::int8),
                   {.name = "xnnpack",
                    .subjects = {"f32", "f16", "bf16", "q4_0", "row_int8", "row_int4", kWholeModel},
                    .own_weights = with_positive_scales}}}),
          loaded({"ggml",
                  "install it and configure with -Dggml_ROOT=PREFIX",
                  {on_own_weights({"ggml_q8_0", {kInt8}, "ggml"}, Format::q8_0),
                   int4_lane("ggml_q4_0", kInt4, "ggml", kQuantizedError),
                   {"ggml"},
                   {"ggml_plain"}}}),
          loaded({"ik",
                  "install ik_llama.cpp and configure with -DQKERN_IK_PREFIX=PREFIX",
                  {{"ik"}, {"ik_plain"}}})};
}

}  // namespace qkern::bench::versus
