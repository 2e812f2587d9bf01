// The vendor's f16 and int8 products at the shapes of gpu/formats/, and the two side by side.
#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "groups/gpu/device_row.hpp"
#include "groups/gpu/vendor.hpp"

namespace qkern::bench {
namespace {

/// Both types multiply the same whole numbers, which each holds exactly.
template <class Element>
class VendorProduct {
  static constexpr bool kInt8 = std::is_same_v<Element, std::int8_t>;

 public:
  using Sum = std::conditional_t<kInt8, std::int32_t, float>;

  VendorProduct(Shape shape, Cache cache)
      : shape_(shape),
        host_a_(random_int8(shape.m * shape.k, kActivationSeed)),
        host_w_(random_int8(shape.n * shape.k, kWeightSeed)),
        a_(elements_of(host_a_)),
        w_(Rotation<gpu::DeviceBuffer<Element>>::of_copies(
            device_copies(host_w_.size() * sizeof(Element), cache), elements_of(host_w_))),
        out_(shape.m * shape.n) {}

  void operator()() {
    vendor::multiply({kInt8 ? vendor::Type::int8 : vendor::Type::f16, shape_, a_.data(),
                      w_.next().data(), out_.data()},
                     row_stream());
  }

  [[nodiscard]] std::size_t period() const { return w_.size(); }

  [[nodiscard]] double check() const {
    const std::vector<float> a(host_a_.begin(), host_a_.end());
    const auto weight_row = [&](std::size_t row, std::span<float> values) {
      std::copy_n(&host_w_[row * shape_.k], shape_.k, values.begin());
    };
    const std::vector<Sum> out = out_.to_host();
    return Oracle({shape_, a, weight_row})
        .check([&](std::size_t row,
                   std::size_t column) -> double { return out[row * shape_.n + column]; },
               {.relative_error = kInt8 ? 0 : HalfOperands::kTolerance});
  }

 private:
  static std::vector<Element> elements_of(std::span<const std::int8_t> values) {
    if constexpr (kInt8) {
      return {values.begin(), values.end()};
    } else {
      std::vector<gpu::Half> halves(values.size());
      std::ranges::transform(values, halves.begin(), gpu::to_half);
      return halves;
    }
  }

  Shape shape_;
  Buffer<std::int8_t> host_a_;
  Buffer<std::int8_t> host_w_;
  gpu::DeviceBuffer<Element> a_;
  Rotation<gpu::DeviceBuffer<Element>> w_;
  gpu::DeviceBuffer<Sum> out_;
};

template <class Element>
DeviceRow vendor_row(const std::string& type, Shape shape, Cache cache) {
  using Job = VendorProduct<Element>;
  const std::size_t bytes = (shape.m + shape.n) * shape.k * sizeof(Element) +
                            shape.m * shape.n * sizeof(typename Job::Sum);
  DeviceRow row = matrix_row("vendor/" + type, shape, cache, {shape.operations(), bytes}, [=] {
    DeviceWork work = prepare_job<Job>(shape, cache)();
    work.label = vendor::name();
    return work;
  });
  row.needs = Needs::vendor_blas;
  return row;
}

}  // namespace

void add_vendor_rows(DeviceRows& rows) {
  for (const auto& [shape, cache] : format_cases()) {
    rows.push_back(vendor_row<gpu::Half>("f16", shape, cache));
    // cuBLAS takes int8 only in rows of whole words.
    if (shape.k % 4 == 0 && shape.n % 4 == 0)
      rows.push_back(vendor_row<std::int8_t>("int8", shape, cache));
  }
}

void summarize_against_vendor(std::span<const Result> results, std::ostream& out) {
  constexpr std::string_view kGroup = "gpu/formats/";
  constexpr auto kLine = "{:<34}{:>14}{:>14}{:>14}{:>14}\n";
  std::string table;
  for (const Result& result : results) {
    if (!result.name.starts_with(kGroup) || !result.failure.empty()) continue;
    const std::string cache_and_shape = result.name.substr(result.name.find('/', kGroup.size()));
    const Result* f16 = find_result(results, "gpu/vendor/f16" + cache_and_shape);
    const Result* int8 = find_result(results, "gpu/vendor/int8" + cache_and_shape);
    if (f16 == nullptr && int8 == nullptr) continue;
    const auto lead_over = [&](const Result* other) {
      return other != nullptr ? fmt::format("{:.2f}x", other->median_ns / result.median_ns) : "-";
    };
    const auto share = result.counters.find("roofline");
    table += fmt::format(
        kLine, result.name.substr(kGroup.size()), fmt::format("{:.1f}", result.median_ns / 1e3),
        share != result.counters.end() ? fmt::format("{:.0f}%", 100 * share->second) : "-",
        lead_over(f16), lead_over(int8));
  }
  if (table.empty()) return;
  out << '\n'
      << fmt::format(kLine, fmt::format("Speed against {}", vendor::name()), "microseconds",
                     "of bandwidth", "over its f16", "over its int8")
      << table;
}

}  // namespace qkern::bench
