// The vector operations that GCC's and Clang's vector types spell the same at every width.
// The tier declares kLanes first.

using F32 [[gnu::vector_size(kLanes * 4)]] = float;
using I32 [[gnu::vector_size(kLanes * 4)]] = int32_t;
using U32 [[gnu::vector_size(kLanes * 4)]] = uint32_t;
using U16 [[gnu::vector_size(kLanes * 4)]] = uint16_t;
using F64 [[gnu::vector_size(kLanes * 4)]] = double;

/// The same bits as another vector type.
template <class To, class From>
QKERN_INLINE To as(From value) noexcept {
  return __builtin_bit_cast(To, value);
}

template <class Vector>
QKERN_INLINE Vector load_as(const void* from) noexcept {
  Vector value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

QKERN_INLINE F32 load(const float* from) noexcept {
  return load_as<F32>(from);
}
QKERN_INLINE I32 load(const int32_t* from) noexcept {
  return load_as<I32>(from);
}
QKERN_INLINE I32 load(const std::byte* from) noexcept {
  return load_as<I32>(from);
}

template <class Vector>
QKERN_INLINE void store(void* to, Vector value) noexcept {
  std::memcpy(to, &value, sizeof value);
}

// Subtracting zero, unlike adding it, keeps -0.
QKERN_INLINE F32 splat(float value) noexcept {
  return value - F32{};
}
QKERN_INLINE F64 splat(double value) noexcept {
  return value - F64{};
}
QKERN_INLINE I32 splat(int32_t value) noexcept {
  return value - I32{};
}

QKERN_INLINE I32 as_bits(F32 values) noexcept {
  return as<I32>(values);
}
QKERN_INLINE F32 as_floats(I32 bits) noexcept {
  return as<F32>(bits);
}
QKERN_INLINE F32 to_floats(I32 values) noexcept {
  return __builtin_convertvector(values, F32);
}

QKERN_INLINE I32 wrapping_add(I32 left, I32 right) noexcept {
  return as<I32>(as<U32>(left) + as<U32>(right));
}

QKERN_INLINE I32 wrapping_multiply(I32 left, I32 right) noexcept {
  return as<I32>(as<U32>(left) * as<U32>(right));
}

QKERN_INLINE I32 multiply_shorts(I32 left, I32 right) noexcept {
  return as<I32>(as<U16>(left) * as<U16>(right));
}

QKERN_INLINE I32 shift_left(I32 words, int count) noexcept {
  return as<I32>(as<U32>(words) << count);
}

/// Gives a sum a register of its own and a fixed place in the code. Otherwise GCC merges sums that
/// start equal and regroups their additions, and a full tile spills.
QKERN_INLINE I32 pin(I32 sums) noexcept {
#if defined(QKERN_AARCH64)
  asm volatile("" : "+w"(sums));
#elif !defined(QKERN_EMULATED_VNNI_HEADER)
  asm volatile("" : "+v"(sums));
#endif
  return sums;
}

template <class Vector>
QKERN_INLINE Vector settle(Vector value) noexcept {
#if defined(QKERN_EMULATED_VNNI_HEADER)
  asm("" : "+m"(value));  // an emulated vector may be wider than any register
#else
  QKERN_SETTLE(value);
#endif
  return value;
}
