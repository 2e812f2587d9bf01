// recipes/<file>/<prefill or decode>: files of one model, timed in turns and held to a reference.
#include <fmt/format.h>

#include <deque>
#include <memory>
#include <optional>
#include <ostream>
#include <set>

#include "groups/gguf/fidelity.hpp"
#include "groups/gguf/forward_rows.hpp"
#include "harness/host.hpp"
#include "report/recipes.hpp"
#include "support/result_file.hpp"
#include "support/statistics.hpp"
#include "support/text.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench::forward {
namespace {

std::string name_of(const ModelFile& model) {
  const std::filesystem::path& path = model.file().path();
  return escape_controls((path.extension() == ".gguf" ? path.stem() : path.filename()).string());
}

// The text and the reference's predictions, which the first row works out for all.
class Yardstick {
 public:
  Yardstick(ModelFile& reference, Text given) : text(std::move(given)), reference_(reference) {}

  std::span<const float> predictions() {
    if (!predictions_.empty()) return predictions_;
    const Llama model = load_llama(reference_);
    text.write_if_missing(model);
    return predictions_ = predict(model, text.tokens());
  }

  Text text;

 private:
  ModelFile& reference_;
  std::vector<float> predictions_;
};

// What a file's two rows share.
class LoadedRecipe {
 public:
  LoadedRecipe(ModelFile& file, Yardstick& yardstick)
      : text_(yardstick.text), model_(load_llama(file)) {
    const std::span<const float> expected = yardstick.predictions();
    const Fidelity fidelity =
        measure_fidelity(predict(model_, text_.tokens()), expected, text_.tokens());
    counters_ = {{"file_bytes", static_cast<double>(file.file().size_bytes())},
                 {"reference_perplexity", fidelity.reference_perplexity}};
    add_figure("perplexity", fidelity.perplexity);
    add_figure("kl_from_reference", fidelity.kl_divergence);
    add_figure("top1_with_reference", fidelity.top1_agreement);

    // In halves, which is how neither row feeds it.
    const auto prompt = text_.prompt();
    Pass& pass = pass_.emplace(model_, prompt.size(), Options{.activations = Activations::int8});
    if (prompt.size() > 1) pass.feed(prompt.first(prompt.size() / 2));
    const auto logits = pass.feed(prompt.subspan(prompt.size() / 2));
    logits_.assign(logits.begin(), logits.end());
  }

  Workload prepare(const ForwardCase& on) {
    Workload workload = feeding_workload(model_, pass_.value(), on, text_, logits_);
    workload.counters.insert(counters_.begin(), counters_.end());
    return workload;
  }

 private:
  void add_figure(const std::string& name, Figure figure) {
    counters_[name] = figure.value;
    if (!std::isfinite(figure.high)) return;
    counters_[name + "_low"] = figure.low;
    counters_[name + "_high"] = figure.high;
  }

  const Text& text_;
  Llama model_;
  std::optional<Pass> pass_;
  std::vector<float> logits_;
  Counters counters_;
};

std::optional<ModelFile> reference_file;
std::optional<Yardstick> current_yardstick;

// Runs `check`, and names the file in what it throws.
template <class Check>
auto checking(const ModelFile& model, const Check& check) {
  try {
    return check();
  } catch (const GgufError&) {
    throw;
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("{}: {}", model.file().path().string(), error.what()));
  }
}

void require_recipes_of(const ModelFile& reference) {
  std::set<std::string> names;
  for (const ModelFile& model : user_models()) {
    checking(model, [&] {
      if (!names.insert(name_of(model)).second) {
        throw std::runtime_error("another --model has this name, and rows are named after files");
      }
      const std::string difference = difference_between(model.file(), reference.file());
      if (difference.empty()) return;
      throw std::runtime_error(fmt::format("it is another model than the reference, {}: {}",
                                           reference.file().path().string(), difference));
    });
  }
}

// All are timed in turns, so all are held at once.
void require_room(const ModelFile& reference, const Architecture& architecture,
                  std::size_t tokens) {
  const auto held_by = [&](const ModelFile& model) {
    return static_cast<double>(model.packed_bytes()) + own_embedding_bytes(model.file()) +
           working_bytes(architecture, tokens) / 2;
  };
  const auto logits = static_cast<double>(3 * sizeof(float) * tokens * architecture.vocabulary);
  double needed = held_by(reference) + logits;
  for (const ModelFile& model : user_models()) needed += held_by(model);
  const auto available = static_cast<double>(available_memory());
  if (needed <= available) return;
  throw UsageError(fmt::format(
      "these models would not fit in memory together: with the reference they need {:.3g} GB, and "
      "{:.3g} GB is free. Give fewer at a time",
      needed * 1e-9, available * 1e-9));
}

void add_recipe_rows(Registry& registry) {
  if (!reference_file) {
    if (user_models().size() < 2)
      return registry.unavailable("recipes", "it needs --model and --reference");
    throw UsageError(
        "--model: several models need --reference=FILE.gguf, the one that they were made from");
  }
  if (user_models().empty())
    throw UsageError("--reference needs --model=FILE.gguf, once for each recipe");
  const std::vector<int> counts = threads_or({1});
  if (counts.size() != 1) throw UsageError("--threads: with --reference, expected one count");
  const Options options{.threads = counts[0], .activations = Activations::int8};

  ModelFile& reference = *reference_file;
  const Architecture architecture =
      checking(reference, [&] { return read_architecture(reference.file()); });
  Yardstick& yardstick = current_yardstick.emplace(reference, Text(architecture));
  require_room(reference, architecture, yardstick.text.size());
  require_recipes_of(reference);
  registry.add_context("reference_model", reference.file().path().filename().string());
  if (user_model() == nullptr) registry.add_context("model_text", Text::source());

  for (ModelFile& model : user_models()) {
    const auto loaded = std::make_shared<std::optional<LoadedRecipe>>();
    for (const auto& [phase, name] :
         {std::pair{Phase::prefill, "prefill"}, {Phase::decode, "decode"}}) {
      registry.add({.name = fmt::format("recipes/{}/{}", name_of(model), name),
                    .clock = options.threads == 1 ? Clock::cpu : Clock::wall,
                    .contest = "recipes",
                    .prepare = [loaded, &model, &yardstick, on = ForwardCase{phase, options}] {
                      if (!*loaded) loaded->emplace(model, yardstick);
                      return (*loaded)->prepare(on);
                    }});
    }
  }
}

void summarize_recipes(std::span<const Result> results, std::ostream& out) {
  std::vector<Recipe> recipes;
  for (const Result& row : results) {
    if (row.samples_ns.empty()) continue;
    add_recipe_row(recipes, row.name, row.counters,
                   standard_deviation(row.samples_ns) / row.median_ns, row.samples_ns.size());
  }
  if (recipes.empty() || !reference_file || !current_yardstick) return;
  const Text& text = current_yardstick->text;
  const int threads = threads_or({1})[0];
  std::vector<Align> alignment(kRecipeColumns, Align::right);
  alignment.front() = Align::left;
  alignment.back() = Align::note;
  out << '\n'
      << align_columns(recipe_table(recipes), alignment) << '\n'
      << wrap(fmt::format(
             "Speeds are tokens a second with int8 activations on {} thread{}, for a prompt of {}. "
             "Quality is that of the weights alone, with f32 activations, on {}. It is against {}, "
             "whose perplexity is {:.4g}. {}",
             threads, threads == 1 ? "" : "s", text.prompt().size(), text.describe("the reference"),
             name_of(*reference_file), recipes[0].counters.at("reference_perplexity"),
             kRecipeLegend));
}

void open_reference(const std::string& path) {
  if (path.empty()) throw UsageError("--reference: expected the path of a GGUF file");
  if (reference_file) throw UsageError("--reference: expected one model, got a second");
  reference_file.emplace(path);
  protect_input(path);
}

const Registration kRecipes{{.name = "recipes",
                             .flags = {{.name = "--reference",
                                        .value_name = "FILE.gguf",
                                        .help = "Compare each --model with this, their original",
                                        .set = open_reference,
                                        .default_filter = "^recipes/",
                                        .filter_stands_alone = true}},
                             .add_rows = add_recipe_rows,
                             .summarize = summarize_recipes}};

}  // namespace
}  // namespace qkern::bench::forward
