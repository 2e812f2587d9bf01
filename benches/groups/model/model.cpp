// model/: every weight format at the shapes of real models, or at the user's own.
#include <fmt/format.h>

#include <iostream>
#include <utility>

#include "groups/model/engine_rows.hpp"
#include "groups/model/expert_rows.hpp"
#include "workloads/random_rows.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench {
namespace {

void add_product_rows(Registry& registry, const ProductKernel& kernel, Shape shape) {
  const bool fits_format = shape.k % block_depth(kernel.format) == 0;
  const bool runs = fits_format && kernel.exists(shape.k, Isa::automatic);
  std::vector<std::string> missing;
  for (const int threads : threads_or({1, Mode::kAllThreads})) {
    for (const Cache cache : {Cache::hot, Cache::cold}) {
      const RowName name{"model", kernel.name, "", {threads, cache}, shape};
      if (runs) {
        registry.add(kernel.row(name));
      } else {
        missing.push_back(name.text());
      }
    }
  }
  if (runs || user_shapes().empty()) return;  // Only a shape that was asked for is missed.
  registry.unavailable(fmt::format("model/{}/{}", kernel.name, shape.name()),
                       fits_format ? "this tier lacks these activations, or lacks them at this K"
                                   : fmt::format("the format needs K to be a multiple of {}",
                                                 block_depth(kernel.format)),
                       missing);
}

void add_norm_rows(Registry& registry, std::string_view kernel, Norm norm) {
  using Size = std::pair<std::size_t, std::size_t>;
  for (const auto& [rows, width] : {Size{1, 4096}, Size{64, 768}, Size{512, 4096}}) {
    for (const int threads : threads_or({1, Mode::kAllThreads})) {
      registry.add(
          norm_rows_row(fmt::format("model/{}/{}/{}x{}", kernel, Mode{threads}.name(), rows, width),
                        norm, rows, width, {.threads = threads}));
    }
  }
}

// Neither flag implies a filter, as each serves several groups.
void warn_of_unused_sweeps(const Registry& registry) {
  if (user_batches().empty() && user_threads().empty()) return;
  if (!registry.selects("qgemv/128")) return;
  std::cerr << "the core rows ignore --batch and --threads, which go with --model, --shapes or "
               "--benchmark_filter=^model/\n";
}

// To a filter that takes the whole group, the user's shapes are the whole group.
void explain_fixed_sizes(Registry& registry) {
  if (registry.selects("model/")) return;
  for (const char* kernel : {"layer_norm", "rms_norm", "decoder_layer", "qkv", "from_bytes"}) {
    registry.unavailable(fmt::format("model/{}", kernel), "--shapes replaces its sizes");
  }
}

void add_model_rows(Registry& registry) {
  warn_of_unused_sweeps(registry);
  const std::vector<Shape> shapes = model_shapes();
  for (const ProductKernel& kernel : product_kernels()) {
    for (const Shape shape : shapes) add_product_rows(registry, kernel, shape);
  }
  if (!user_shapes().empty()) return explain_fixed_sizes(registry);
  add_norm_rows(registry, "layer_norm", Norm::layer);
  add_norm_rows(registry, "rms_norm", Norm::rms);
  add_engine_rows(registry);
  add_expert_rows(registry);
}

const Registration kModel{
    {.name = "model",
     .guarded_rows =
         "^model/(q4_0|q8_0|q4_k|q5_k|q6_k|iq4_xs)_a8/1t_hot/(1x1024x1024|512x512x512)$",
     .flags = {{.name = "--shapes",
                .value_name = "MxNxK,...",
                .help = "Time these shapes in place of the model shapes",
                .set = add_user_shapes,
                .default_filter = "^model/"},
               {.name = "--batch",
                .value_name = "M,...",
                .help = "Time these numbers of tokens in model/, gguf/ and versus/",
                .set = add_user_batches},
               {.name = "--threads",
                .value_name = "T,...",
                .help = "Time these numbers of threads in model/, gguf/ and versus/",
                .set = add_user_threads}},
     .add_rows = add_model_rows}};

}  // namespace
}  // namespace qkern::bench
