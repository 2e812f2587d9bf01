// gguf/: the matrix products of the user's model, on its own weights.
#include "groups/gguf/product_rows.hpp"
#include "report/run_tables.hpp"

namespace qkern::bench {
namespace {

// So that a small model takes under a minute, this leaves out the quantized formats' single
// matrices with f32 activations. The rows of all the products still cover them.
constexpr const char* kUsualGgufRows =
    "^gguf/((products|forward|f32|f16|bf16)_|[^/]*_a8/)|^gpu/gguf/(products_|f32_|f16_|bf16_|[^/"
    "]*_a8/)";

void add_gguf_rows(Registry& registry) {
  ModelFile* model = user_model();
  if (model == nullptr) return registry.unavailable("gguf", "it needs one --model=FILE.gguf");

  registry.add_context("model", model->file().path().filename().string());
  registry.add_context("model_bytes", std::to_string(model->file().size_bytes()));
  if (const std::string left_out = describe_left_out(model->plan()); !left_out.empty()) {
    registry.add_context("model_left_out", left_out);
  }
  add_model_product_rows(registry, *model);
}

const Registration kGguf{{.name = "gguf",
                          .flags = {{.name = "--model",
                                     .value_name = "FILE.gguf",
                                     .help = "Check and time this model; several need --reference",
                                     .set = open_user_model,
                                     .default_filter = kUsualGgufRows}},
                          .add_rows = add_gguf_rows,
                          .summarize = print_model_tables}};

}  // namespace
}  // namespace qkern::bench
