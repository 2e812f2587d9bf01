// The parts of a matrix product's row name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace qkern::compare::html {

// <group>/<format>/<lane>_<threads>_<cache>/MxNxK, where the third part may lack any of its own.
struct ProductName {
  std::string group;      // versus
  std::string format;     // q4_k; in the model's rows with the activations, as in q4_k_a8
  std::string lane;       // whose kernel, or which tier; empty where only qkern runs
  std::string mode;       // 1t_hot
  std::uint64_t m = 0;    // rows of activations
  std::string weights{};  // NxK
};

std::optional<ProductName> parse_product_name(std::string_view name);

// What the table files a row under: "versus/q4_k" for a product, else the name's first part.
std::string group_of(std::string_view name);

// Whether a part of the name, such as "mt" or "2t", says that several threads ran.
bool names_several_threads(std::string_view name);

}  // namespace qkern::compare::html
