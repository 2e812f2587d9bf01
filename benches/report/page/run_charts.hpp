// Which charts a run's rows make.
#pragma once

#include <string>
#include <vector>

#include "report/page/chart.hpp"
#include "report/recipes.hpp"
#include "runs/run.hpp"

namespace qkern::compare::html {

struct Section {
  std::string title;
  std::string legend;
  std::vector<Figure> figures;  // none if the run has no rows for it
};

std::vector<bench::Recipe> recipes_of(const Run& run);

std::vector<Section> chart_run(const Run& run);

}  // namespace qkern::compare::html
