// gguf/: the matrix products of the user's model, on its own weights.
#include <algorithm>
#include <utility>
#include <vector>

#include <qkern/threads.hpp>

#include "gguf/rows.hpp"
#include "gguf/summary.hpp"
#include "harness/group.hpp"
#include "workloads/format_rows.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench {
namespace {

// So that a small model takes under a minute, this leaves out the quantized formats' single
// matrices with f32 activations. The rows of all the products still cover them.
constexpr const char* kUsualGgufRows =
    "^gguf/((products|forward|f32|f16|bf16)_|[^/]*_a8/)|^gpu/gguf/(products_|f32_|f16_|bf16_|[^/"
    "]*_a8/)";

void add_matrix_rows(Registry& registry, ModelCase on, const std::vector<std::size_t>& batches) {
  for (const MatrixKind& kind : on.model->plan().kinds()) {
    for (const Activations activations : activations_for(kind.format)) {
      on.activations = activations;
      for (const std::size_t m : batches) {
        on.m = m;
        for (const Threads threads : threads_or({Threads::one})) {
          for (const Cache cache : {Cache::hot, Cache::cold}) {
            on.variant = {{.threads = threads}, cache};
            registry.add(matrix_row(on, kind));
          }
        }
      }
    }
  }
}

void add_products_rows(Registry& registry, ModelCase on, const std::vector<std::size_t>& batches) {
  std::vector<Threads> usual{Threads::one};
  if (max_threads() > 1) usual.push_back(Threads{max_threads()});
  for (const Activations activations : {Activations::int8, Activations::f32}) {
    on.activations = activations;
    for (const Threads threads : threads_or(usual)) {
      on.variant = {{.threads = threads}};
      for (const std::size_t m : batches) {
        on.m = m;
        registry.add(products_row(on));
      }
    }
  }
}

void add_gguf_rows(Registry& registry) {
  ModelFile* model = user_model();
  if (model == nullptr) return registry.unavailable("gguf", "it needs --model=FILE.gguf");

  const std::vector<std::size_t> batches = batches_or({1, 32});
  const ModelCase on{
      .model = model,
      .operands = std::make_shared<Operands>(model->plan(), std::ranges::max(batches))};
  model->require_room(on.operands->bytes());
  registry.add_context("model", model->file().path().filename().string());
  registry.add_context("model_bytes", std::to_string(model->file().size_bytes()));
  if (const std::string left_out = describe_left_out(model->plan()); !left_out.empty()) {
    registry.add_context("model_left_out", left_out);
  }
  add_matrix_rows(registry, on, batches);
  add_products_rows(registry, on, batches);
}

const Registration kGguf{{.name = "gguf",
                          .flags = {{.name = "--model",
                                     .value_name = "FILE.gguf",
                                     .help = "Check and time this model on its own weights",
                                     .set = open_user_model,
                                     .default_filter = kUsualGgufRows}},
                          .add_rows = add_gguf_rows,
                          .summarize = print_model_summary}};

}  // namespace
}  // namespace qkern::bench
