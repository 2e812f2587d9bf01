#include "kernels/library.hpp"

#include <type_traits>
#include <variant>

#include <qkern/qkern.hpp>

namespace qkern::test::library {
namespace {

template <typename W>
constexpr bool kIsInt8 = std::is_same_v<std::remove_cvref_t<W>, Int8Weights>;

// Calls `function` with a tag whose ::type is the format's class.
template <typename Function>
auto with_class_of(WeightClass format, Function function) {
  if (format == WeightClass::int4) return function(std::type_identity<Int4Weights>());
  if (format == WeightClass::int8) return function(std::type_identity<Int8Weights>());
  return function(std::type_identity<BlockInt4Weights>());
}

}  // namespace

bool isa_supported(Isa isa) {
  return qkern::isa_supported(isa);
}

bool isa_built_in(Isa isa) {
  return qkern::isa_built_in(isa);
}

Activations activations_used(Format format, size_t cols, Options options) {
  return qkern::activations_used(format, cols, options);
}

bool uses_emulated_instructions([[maybe_unused]] Isa isa) {
#ifdef QKERN_EMULATED_VNNI_HEADER
  return isa == Isa::avx_vnni || isa == Isa::avx512_vnni;
#else
  return false;
#endif
}

bool fuses_multiply_add([[maybe_unused]] Isa isa) {
#if defined(__FMA__) || defined(__aarch64__)
  return true;
#else
  return isa != Isa::portable;
#endif
}

Isa best_isa() {
  return qkern::best_isa();
}

Isa default_isa() {
  return qkern::default_isa();
}

void set_default_isa(Isa isa) {
  qkern::set_default_isa(isa);
}

int max_threads() {
  return qkern::max_threads();
}

void qgemm_i8(size_t m, size_t n, size_t k, span<const int8_t> a, float a_scale,
              span<const int8_t> b, span<const float> b_scales, span<const int32_t> bias,
              span<int32_t> out) {
  qkern::qgemm_i8(m, n, k, a, a_scale, b, b_scales, bias, out);
}

void qgemm_i8_simd(size_t m, size_t n, size_t k, span<const int8_t> a, float a_scale,
                   span<const int8_t> b, span<const float> b_scales, span<const int32_t> bias,
                   span<int32_t> out, Options options) {
  qkern::qgemm_i8_simd(m, n, k, a, a_scale, b, b_scales, bias, out, options);
}

uint8_t pack_int4(int8_t first, int8_t second) {
  return qkern::pack_int4(first, second);
}

std::pair<int8_t, int8_t> unpack_int4(uint8_t packed) {
  return qkern::unpack_int4(packed);
}

float quantize_f32_to_int4(span<const float> values, span<uint8_t> packed, Options options) {
  return qkern::quantize_f32_to_int4(values, packed, options);
}

void dequantize_int4_to_f32(span<const uint8_t> packed, float scale, size_t count, span<float> out,
                            Options options) {
  qkern::dequantize_int4_to_f32(packed, scale, count, out, options);
}

void layer_norm(span<const float> x, span<const float> gamma, span<const float> beta, float eps,
                span<float> out, Options options) {
  qkern::layer_norm(x, gamma, beta, eps, out, options);
}

void layer_norm_rows(span<const float> x, span<const float> gamma, span<const float> beta,
                     float eps, span<float> out, Options options) {
  qkern::layer_norm_rows(x, gamma, beta, eps, out, options);
}

void rms_norm(span<const float> x, span<const float> gamma, float eps, span<float> out,
              Options options) {
  qkern::rms_norm(x, gamma, eps, out, options);
}

void rms_norm_rows(span<const float> x, span<const float> gamma, float eps, span<float> out,
                   Options options) {
  qkern::rms_norm_rows(x, gamma, eps, out, options);
}

struct AnyWeights::Held {
  std::variant<Int4Weights, Int8Weights, BlockInt4Weights> value;
};

AnyWeights::AnyWeights(Held held) : held_(std::make_shared<Held>(std::move(held))) {}

AnyWeights AnyWeights::from_f32(WeightClass format, span<const float> w, size_t rows, size_t cols,
                                Options options, Resource* memory) {
  return with_class_of(format, [&]<typename W>(std::type_identity<W>) {
    return AnyWeights({memory ? W::from_f32(w, rows, cols, options, memory)
                              : W::from_f32(w, rows, cols, options)});
  });
}

AnyWeights AnyWeights::from_i8(span<const int8_t> b, span<const float> b_scales, size_t rows,
                               size_t cols, Options options, Resource* memory) {
  return AnyWeights({memory ? Int8Weights::from_i8(b, b_scales, rows, cols, options, memory)
                            : Int8Weights::from_i8(b, b_scales, rows, cols, options)});
}

AnyWeights AnyWeights::from_q4_0(span<const std::byte> blocks, size_t rows, size_t cols,
                                 Options options, Resource* memory) {
  return AnyWeights({memory ? BlockInt4Weights::from_q4_0(blocks, rows, cols, options, memory)
                            : BlockInt4Weights::from_q4_0(blocks, rows, cols, options)});
}

size_t AnyWeights::bytes_needed(WeightClass format, size_t rows, size_t cols) {
  return with_class_of(
      format, [&]<typename W>(std::type_identity<W>) { return W::bytes_needed(rows, cols); });
}

AnyWeights AnyWeights::copied() const {
  return AnyWeights(*held_);
}

AnyWeights AnyWeights::moved() {
  return AnyWeights(std::move(*held_));
}

void AnyWeights::copy_assign(const AnyWeights& other) {
  *held_ = *other.held_;
}

void AnyWeights::move_assign(AnyWeights& other) {
  *held_ = std::move(*other.held_);
}

size_t AnyWeights::rows() const {
  return std::visit([](const auto& w) { return w.rows(); }, held_->value);
}

size_t AnyWeights::cols() const {
  return std::visit([](const auto& w) { return w.cols(); }, held_->value);
}

size_t AnyWeights::memory_bytes() const {
  return std::visit([](const auto& w) { return w.memory_bytes(); }, held_->value);
}

void AnyWeights::dequantize_row(size_t row, span<float> out) const {
  std::visit([&](const auto& w) { w.dequantize_row(row, out); }, held_->value);
}

void AnyWeights::to_q4_0(span<std::byte> out) const {
  std::get<BlockInt4Weights>(held_->value).to_q4_0(out);
}

float AnyWeights::row_scale(size_t row) const {
  if (const auto* w = std::get_if<Int8Weights>(&held_->value)) return w->row_scale(row);
  return std::get<Int4Weights>(held_->value).row_scale(row);
}

void AnyWeights::copy_row(size_t row, span<uint8_t> nibbles) const {
  std::get<Int4Weights>(held_->value).copy_row(row, nibbles);
}

void AnyWeights::copy_row(size_t row, span<int8_t> values) const {
  std::get<Int8Weights>(held_->value).copy_row(row, values);
}

void AnyWeights::gemm(span<const float> a, float a_scale, size_t m, span<float> out,
                      Options options) const {
  const auto multiply = [&](const auto& w) {
    if constexpr (kIsInt8<decltype(w)>) {
      int8_gemm(w, a, a_scale, m, out, options);
    } else {
      int4_gemm(w, a, a_scale, m, out, options);
    }
  };
  std::visit(multiply, held_->value);
}

void AnyWeights::gemv(span<const float> x, float x_scale, span<float> y, Options options) const {
  const auto multiply = [&](const auto& w) {
    if constexpr (kIsInt8<decltype(w)>) {
      int8_gemm(w, x, x_scale, 1, y, options);
    } else {
      int4_gemv(w, x, x_scale, y, options);
    }
  };
  std::visit(multiply, held_->value);
}

void AnyWeights::qgemm(span<const int8_t> a, float a_scale, size_t m, span<const int32_t> bias,
                       span<int32_t> out, Options options) const {
  qkern::qgemm_i8_simd(std::get<Int8Weights>(held_->value), a, a_scale, m, bias, out, options);
}

}  // namespace qkern::test::library
