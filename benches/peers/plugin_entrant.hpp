// A plug-in's kernel as a lane.
#pragma once

#include <memory>
#include <vector>

#include "peers/entrant.hpp"
#include "peers/operands.hpp"
#include "peers/plugin.hpp"

namespace qkern::bench::versus {

struct Product {
  Matrix matrix;
  std::size_t m;
};

/// An iteration runs `products` in turn: one product, or a whole model's.
std::shared_ptr<Entrant> plugin_entrant(const std::shared_ptr<PluginKernel>& kernel,
                                        const RowName& row, std::vector<Product> products);

}  // namespace qkern::bench::versus
