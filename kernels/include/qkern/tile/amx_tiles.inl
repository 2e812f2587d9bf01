// Tiles for Intel's matrix unit, for the products that scale nothing along k. Sums leave the unit
// only by way of memory, and doing that for each span costs all that it gains.
//
// A tile that is a row shorter than the registers reads one row of activations too many, from the
// scratch memory that follows, and ignores its sums.

/// Four panels' sums stay in the unit for a whole strip. `Form` has:
///
///   MatrixDot, kStepDepth                   the instruction, and the values in 64 bytes of a row
///   kPieceDepth, kPieceBytes                as in a Kernel
///   step_bytes(rows)                        between a row's steps
///   add(sums, products, first_piece, row)
template <class Form>
struct MatrixTile : Form {
  static constexpr size_t kPanels = 4;
  static constexpr size_t kStepBytes = kMatrixRows * kLineBytes;  ///< of a panel

  template <int kPanel>
  QKERN_INLINE static void multiply_panel(const std::byte* weights) noexcept {
    load_matrix<kWeightRegisters + kPanel % 3>(weights, kLineBytes);
    Form::MatrixDot::template accumulate<kPanel, kActivationRegister,
                                         kWeightRegisters + kPanel % 3>();
  }

  QKERN_INLINE static void multiply_step(const std::byte* activations,
                                         PanelCursor panels) noexcept {
    stream_matrix<kActivationRegister>(activations, Form::kPieceBytes);
    multiply_panel<0>(panels[0]);
    multiply_panel<1>(panels[1]);
    multiply_panel<2>(panels[2]);
    multiply_panel<3>(panels[3]);
  }

  /// The weights may end with this half step, so they are copied, with zeros after them.
  QKERN_INLINE static void multiply_half_step(const std::byte* activations,
                                              PanelCursor panels) noexcept {
    using Step = Padded<std::byte, kStepBytes>;
    const Step copies[] = {{panels[0], kStepBytes / 2},
                           {panels[1], kStepBytes / 2},
                           {panels[2], kStepBytes / 2},
                           {panels[3], kStepBytes / 2}};
    multiply_step(activations,
                  {copies[0].values, copies[1].values, copies[2].values, copies[3].values});
  }

  QKERN_KERNEL static void run_rows(const TileJob& given, size_t rows) noexcept {
    TileJob job = given;  // a copy, which the stores cannot alias
    clear_matrix<0>();
    clear_matrix<1>();
    clear_matrix<2>();
    clear_matrix<3>();
    const std::byte* activations = job.activations;
    const size_t fetch_bytes = job.prefetch_bytes * (Form::kStepDepth / kGroupDepth);
    PanelCursor panels = PanelCursor::of(job);
    for (size_t step = 0; step < job.depth / Form::kStepDepth; ++step) {
      multiply_step(activations, panels);
      activations += Form::step_bytes(rows);
      panels.advance(kStepBytes);
      for (size_t at = step * fetch_bytes; at < (step + 1) * fetch_bytes; at += kLineBytes) {
        QKERN_UNROLL
        for (size_t p = 0; p < kPanels; ++p)
          __builtin_prefetch(job.prefetch + p * job.prefetch_stride + at, 0,
                             static_cast<int>(FetchTo::l2));
      }
    }
    if (job.depth % Form::kStepDepth != 0) multiply_half_step(activations, panels);

    MatrixSums products[kPanels];
    products[0].template take<0>();
    products[1].template take<1>();
    products[2].template take<2>();
    products[3].template take<3>();
    for (size_t r = 0; r < rows; ++r) {
      auto* const out = static_cast<int32_t*>(job.sums) + r * kPatchColumns;
      const auto* const sums =
          job.first_sums != nullptr ? static_cast<const int32_t*>(job.first_sums) : out;
      QKERN_UNROLL
      for (size_t p = 0; p < kPanels; ++p) {
        if (p >= job.panels) break;
        store(out + p * kLanes,
              Form::add(load(sums + p * kLanes), products[p].rows[r], job.activations, r));
      }
    }
  }

  template <size_t kRows>
  static void run(const TileJob& job) noexcept {
    run_rows(job, kRows);
  }
};

struct ExactForm {
  using MatrixDot = MatrixByteDot;
  using Piece = ExactPiece<ExactDot, kExactMatrixShape.depth, kLineBytes>;
  static constexpr size_t kStepDepth = kLineBytes;
  static constexpr size_t kPieceDepth = kExactMatrixShape.depth;
  static constexpr size_t kPieceBytes = sizeof(Piece);

  static constexpr size_t step_bytes(size_t /*rows*/) noexcept { return kLineBytes; }

  QKERN_INLINE static I32 add(I32 sums, I32 products, const std::byte* first_piece,
                              size_t row) noexcept {
    const int32_t start = reinterpret_cast<const Piece*>(first_piece)[row].terms.start;
    return wrapping_add(sums, products + splat(start));
  }
};

struct Bf16Form {
  using MatrixDot = MatrixBf16Dot;
  static constexpr size_t kStepDepth = kGroupDepth;
  static constexpr size_t kPieceDepth = kGroupDepth;
  static constexpr size_t kPieceBytes = Bf16Values::kBytes;

  static constexpr size_t step_bytes(size_t rows) noexcept { return rows * kPieceBytes; }

  QKERN_INLINE static I32 add(I32 sums, I32 products, const std::byte* /*first_piece*/,
                              size_t /*row*/) noexcept {
    return as_bits(as_floats(sums) + as_floats(products));
  }
};

template <class Tiles, TileShape kShape, class Input>
constexpr void replace_tiles(Kernel<Input>& kernel) noexcept {
  const Kernel<Input> vectors = kernel;
  kernel = kernel_of<Input, Tiles, kShape>(kIsa, vectors.activations, vectors.prepare);
  kernel.expand = vectors.expand;
  kernel.expanded_panel_bytes = vectors.expanded_panel_bytes;
  kernel.enter = enter;
  kernel.leave = leave;
}

/// The kernels of avx512_vnni, with matrix tiles for many rows.
struct Kernels : KernelsWithBf16 {
  static constexpr KernelSet<float> bf16() noexcept {
    static_assert(kBf16MatrixShape.depth == kBf16Shape.depth);
    KernelSet<float> kernels = KernelsWithBf16::bf16();
    replace_tiles<MatrixTile<Bf16Form>, kBf16MatrixShape>(kernels.many_rows);
    return kernels;
  }

  static constexpr ExactProductKernels exact() noexcept {
    ExactProductKernels kernels = KernelsWithBf16::exact();
    replace_tiles<MatrixTile<ExactForm>, kExactMatrixShape>(kernels.packed.many_rows);
    kernels.packed.many_rows.prepare = ExactForm::Piece::prepare;
    return kernels;
  }
};
