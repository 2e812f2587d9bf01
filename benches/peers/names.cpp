#include "peers/names.hpp"

#include <fmt/format.h>

#include <sstream>

namespace qkern::bench::versus {
namespace {

std::string_view mode_suffix(Mode mode) {
  constexpr std::array<std::string_view, 3> kSuffixes{"_1t_hot", "_1t_cold", "_mt_hot"};
  return kSuffixes.at(static_cast<std::size_t>(mode));
}

}  // namespace

std::string_view kernel_name(Kernel kernel) {
  constexpr std::array<std::string_view, 4> kNames{"int8", "int4_a8", "int4_f32", "layer_norm"};
  return kNames.at(static_cast<std::size_t>(kernel));
}

std::string RowName::text() const {
  return fmt::format("versus/{}/{}{}/{}", kernel_name(kernel), lane, mode_suffix(mode),
                     shape.name());
}

std::optional<RowName> RowName::parse(std::string_view name) {
  std::istringstream in{std::string(name)};
  std::string group;
  std::string kernel_text;
  std::string variant;
  for (std::string* part : {&group, &kernel_text, &variant}) std::getline(in, *part, '/');
  Shape shape;
  std::array<char, 2> by{};
  in >> shape.m >> by[0] >> shape.n >> by[1] >> shape.k;
  if (!in || group != "versus" || by != std::array{'x', 'x'}) return std::nullopt;

  for (const Kernel kernel : kKernels) {
    for (const Mode mode : kModes) {
      if (kernel_text == kernel_name(kernel) && variant.ends_with(mode_suffix(mode))) {
        variant.resize(variant.size() - mode_suffix(mode).size());
        return RowName{kernel, variant, mode, shape};
      }
    }
  }
  return std::nullopt;
}

}  // namespace qkern::bench::versus
