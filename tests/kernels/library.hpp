// The library as the suite sees it: the same calls, compiled once in library.cpp.
//
// The tests and their oracles are therefore built once, with safe flags, and linked against the
// kernels built in several ways (-ffast-math, -march=native, no exceptions, emulated VNNI).
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>
#include <utility>

#include <qkern/format.hpp>
#include <qkern/options.hpp>

namespace qkern::test {

using std::int32_t;
using std::int8_t;
using std::size_t;
using std::span;
using std::uint8_t;

enum class WeightClass { int4, int8, block_int4 };
inline constexpr WeightClass kWeightClasses[] = {WeightClass::int4, WeightClass::int8,
                                                 WeightClass::block_int4};

namespace library {

bool isa_supported(Isa isa);
bool isa_built_in(Isa isa);
Activations activations_used(Format format, size_t cols, Options options);
bool uses_emulated_instructions(Isa isa);
// Whether the tier has the fused multiply-add that the reference's bits depend on.
bool fuses_multiply_add(Isa isa);
Isa best_isa();
Isa default_isa();
void set_default_isa(Isa isa);
int max_threads();

void qgemm_i8(size_t m, size_t n, size_t k, span<const int8_t> a, float a_scale,
              span<const int8_t> b, span<const float> b_scales, span<const int32_t> bias,
              span<int32_t> out);
void qgemm_i8_simd(size_t m, size_t n, size_t k, span<const int8_t> a, float a_scale,
                   span<const int8_t> b, span<const float> b_scales, span<const int32_t> bias,
                   span<int32_t> out, Options options = {});

uint8_t pack_int4(int8_t first, int8_t second);
std::pair<int8_t, int8_t> unpack_int4(uint8_t packed);
float quantize_f32_to_int4(span<const float> values, span<uint8_t> packed, Options options = {});
void dequantize_int4_to_f32(span<const uint8_t> packed, float scale, size_t count, span<float> out,
                            Options options = {});

void layer_norm(span<const float> x, span<const float> gamma, span<const float> beta, float eps,
                span<float> out, Options options = {});
void layer_norm_rows(span<const float> x, span<const float> gamma, span<const float> beta,
                     float eps, span<float> out, Options options = {});
void rms_norm(span<const float> x, span<const float> gamma, float eps, span<float> out,
              Options options = {});
void rms_norm_rows(span<const float> x, span<const float> gamma, float eps, span<float> out,
                   Options options = {});

// Holds an Int4Weights, an Int8Weights or a BlockInt4Weights.
class AnyWeights {
 public:
  using Resource = std::pmr::memory_resource;

  static AnyWeights from_f32(WeightClass format, span<const float> w, size_t rows, size_t cols,
                             Options options = {}, Resource* memory = nullptr);
  static AnyWeights from_i8(span<const int8_t> b, span<const float> b_scales, size_t rows,
                            size_t cols, Options options = {}, Resource* memory = nullptr);
  static AnyWeights from_q4_0(span<const std::byte> blocks, size_t rows, size_t cols,
                              Options options = {}, Resource* memory = nullptr);
  static size_t bytes_needed(WeightClass format, size_t rows, size_t cols);

  // These run the held class's own copy and move operations.
  AnyWeights copied() const;
  AnyWeights moved();
  void copy_assign(const AnyWeights& other);
  void move_assign(AnyWeights& other);

  size_t rows() const;
  size_t cols() const;
  size_t memory_bytes() const;
  void dequantize_row(size_t row, span<float> out) const;
  void to_q4_0(span<std::byte> out) const;
  float row_scale(size_t row) const;
  void copy_row(size_t row, span<uint8_t> nibbles) const;
  void copy_row(size_t row, span<int8_t> values) const;

  // int4_gemm or int8_gemm.
  void gemm(span<const float> a, float a_scale, size_t m, span<float> out,
            Options options = {}) const;
  // int4_gemv; for int8, which has no such function, int8_gemm with one row.
  void gemv(span<const float> x, float x_scale, span<float> y, Options options = {}) const;
  // The packed qgemm_i8_simd.
  void qgemm(span<const int8_t> a, float a_scale, size_t m, span<const int32_t> bias,
             span<int32_t> out, Options options = {}) const;

 private:
  struct Held;
  explicit AnyWeights(Held held);

  std::shared_ptr<Held> held_;
};

}  // namespace library

using library::AnyWeights;

}  // namespace qkern::test
