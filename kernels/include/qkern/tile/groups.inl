// The prepare stage of the scaled tiles: activations as int8, a group at a time.

template <class Dot, class Scheme>
using GroupOf = PreparedGroup<Dot::kQuadBytes, Scheme::kSpans, Scheme::kMinima>;

/// Calls `use(group, index)` for each of a row's groups as int8.
template <class Use>
QKERN_INLINE void for_each_group(const Rows<float>& row, Use use) noexcept {
  constexpr size_t kBatch = 16;
  QuantizedGroup batch[kBatch];
  const size_t count = divide_up(row.depth, kGroupDepth);
  for (size_t first = 0; first < count; first += kBatch) {
    if (row.quantized == nullptr) {
      const size_t done = first * kGroupDepth;
      to_groups(row.values + done, std::min(kBatch * kGroupDepth, row.depth - done), batch);
    }
    const QuantizedGroup* groups = row.quantized != nullptr ? row.quantized + first : batch;
    for (size_t i = 0; i < std::min(kBatch, count - first); ++i) {
      // A long batch's activations come from far away, and this step would leave memory idle.
      if (row.quantized == nullptr) {
        const float* const ahead = row.values + (first + kBatch + i) * kGroupDepth;
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + kGroupDepth / 2);
      }
      use(groups[i], first + i);
    }
  }
}

/// Arranges a group for a Dot, and works out all that depends on the activations alone.
template <class Dot, class Operands, size_t kMinima>
struct GroupWriter {
  static constexpr size_t kSpan = Operands::kDepth;
  using Group = PreparedGroup<Dot::kQuadBytes, kGroupDepth / kSpan, kMinima>;

  Group* first;
  size_t stride;

  QKERN_INLINE static void write(const int8_t* values, float scale, Group& to) noexcept {
    int32_t total = 0;
    QKERN_UNROLL
    for (size_t i = 0; i < kGroupDepth; i += kSpan) {
      const Arranged arranged = Dot::template arrange<Operands>(
          values + i, kSpan, to.quads[0] + i / kQuadDepth * Dot::kQuadBytes);
      to.terms[i / kSpan] = {arranged.terms.start, arranged.terms.correction};
      total = arranged.total;
      if constexpr (kMinima == kGroupDepth / kSpan) {
        to.factors[1 + i / kSpan] = static_cast<float>(total) * scale;
      }
    }
    if constexpr (kMinima > kGroupDepth / kSpan) {
      int8_t unused[kGroupQuads * Dot::kQuadBytes];
      const int32_t half = Dot::template arrange<Operands>(values, kGroupDepth / 2, unused).total;
      to.factors[1] = static_cast<float>(half) * scale;
      to.factors[2] = static_cast<float>(total - half) * scale;
    }
    to.factors[0] = scale;
  }

  QKERN_INLINE void operator()(const QuantizedGroup& from, size_t index) const noexcept {
    write(from.values, from.scale, first[index * stride]);
  }

  /// Kernel::prepare.
  QKERN_KERNEL static void prepare(const Rows<float>& rows, std::byte* out) noexcept {
    for (size_t row = 0; row < rows.count; ++row) {
      for_each_group(rows.row(row), GroupWriter{reinterpret_cast<Group*>(out) + row, rows.count});
    }
  }

  /// Kernel::prepare, for a product that scales nothing.
  QKERN_KERNEL static void prepare(const Rows<int8_t>& rows, std::byte* out) noexcept {
    for (size_t row = 0; row < rows.count; ++row) {
      const int8_t* const values = rows.row(row).values;
      Group* group = reinterpret_cast<Group*>(out) + row;
      size_t i = 0;
      for (; i + kGroupDepth <= rows.depth; i += kGroupDepth, group += rows.count) {
        write(values + i, 1, *group);
      }
      if (i == rows.depth) continue;
      write(Padded<int8_t, kGroupDepth>(values + i, rows.depth - i).values, 1, *group);
    }
  }
};
