// Weights in the caller's memory: pack_into, view and slice.
#include <cstring>
#include <memory_resource>

#include "kernels/format_samples.hpp"

namespace qkern::test {
namespace {

detail::Buffer memory_for(Format format, size_t rows, size_t cols) {
  detail::Buffer memory(Weights::bytes_needed(format, rows, cols), nullptr);
  std::fill_n(memory.data(), memory.size(), std::byte{0xff});
  return memory;
}

span<std::byte> all_of(const detail::Buffer& memory) {
  return {memory.data(), memory.size()};
}

template <class Source>
concept Sliceable = requires(Source&& source) {
  std::forward<Source>(source).slice(0, 0);
};
static_assert(Sliceable<const Weights&> && !Sliceable<Weights> && !Sliceable<const Weights>);

TEST(BorrowedWeights, AViewOfACopyOfThePackedBytesMultipliesAsTheOwnerDoes) {
  Random random(1);
  for (const Format format : all_formats) {
    const size_t cols = cols_for(format, 70);
    const std::vector<std::byte> file = random_bytes(format, 37, cols, random);
    const Weights owner = Weights::from_bytes(format, file, 37, cols);
    const detail::Buffer memory = memory_for(format, 37, cols);
    const Weights packed = Weights::pack_into(format, file, 37, cols, all_of(memory));
    const detail::Buffer elsewhere = memory;  // NOLINT(performance-unnecessary-copy-initialization)
    const Weights viewed = Weights::view(format, all_of(elsewhere), 37, cols);
    EXPECT_EQ(packed.packed().memory().data(), memory.data());
    EXPECT_EQ(Weights(viewed).packed().memory().data(), elsewhere.data());
    EXPECT_EQ(viewed.memory_bytes(), owner.memory_bytes());
    EXPECT_EQ(bytes_of(viewed), file) << format;
    const std::vector<float> a = random_matrix(20, cols, random);
    for (const Activations activations : all_activations) {
      EXPECT_TRUE(same_bits(multiply(viewed, a, 20, {1, activations}),
                            multiply(owner, a, 20, {1, activations})))
          << format;
    }
  }
}

TEST(BorrowedWeights, PackingOverItsOwnSourceLosesNothing) {
  Random random(2);
  for (const Format format : all_formats) {
    // The tall one is staged in several steps.
    for (const size_t repeats :
         {size_t{1}, size_t{2'500'000} / file_bytes(format, 21, cols_for(format, 33))}) {
      if (repeats > 1 && format != Format::q6_k && !has_row_scales(format)) continue;
      const size_t cols = cols_for(format, 33), rows = 21 * repeats;
      const std::vector<std::byte> some = random_bytes(format, 21, cols, random);
      std::vector<std::byte> file;
      while (file.size() < some.size() * repeats) file.insert(file.end(), some.begin(), some.end());
      const detail::Buffer memory = memory_for(format, rows, cols);
      std::memcpy(memory.data(), file.data(), file.size());
      const Weights weights =
          Weights::pack_into(format, all_of(memory).first(file.size()), rows, cols, all_of(memory));
      ASSERT_TRUE(bytes_of(weights) == file) << format << ", " << rows << " rows";
      const std::vector<float> a = random_matrix(20, cols, random);
      const Options chosen{1, Activations::int8_row};
      EXPECT_TRUE(same_bits(multiply(weights, a, 20, chosen),
                            multiply(Weights::from_bytes(format, file, rows, cols), a, 20, chosen)))
          << format;
    }
  }
}

TEST(BorrowedWeights, AResourceMayHoldBytesButNotFloatsToBePacked) {
  Random random(3);
  const std::vector<std::byte> file = random_bytes(Format::q4_0, 64, 256, random);
  const detail::Buffer memory = memory_for(Format::f32, 64, 256);
  std::memcpy(memory.data(), file.data(), file.size());
  std::pmr::monotonic_buffer_resource resource(memory.data(), memory.size(),
                                               std::pmr::null_memory_resource());
  EXPECT_EQ(bytes_of(Weights::from_bytes<Format::q4_0>(all_of(memory), 64, 256, {}, &resource)),
            file);

  resource.release();
  std::memset(memory.data(), 0, memory.size());
  const span floats(reinterpret_cast<const float*>(memory.data()), size_t{64} * 256);
  EXPECT_TRUE(
      is_refused([&] { return Weights::from_f32<Format::q4_0>(floats, 64, 256, {}, &resource); },
                 {"overlaps w"}));
}

TEST(BorrowedWeights, AViewKnowsTheLargestRowScale) {
  const std::vector<float> w(size_t{20} * 32, 1e30f), a(32, 1.0f);
  const std::vector<std::byte> file = bytes_of(Weights::from_f32<Format::row_int8>(w, 20, 32));
  const detail::Buffer memory = memory_for(Format::row_int8, 20, 32);
  Weights::pack_into<Format::row_int8>(file, 20, 32, all_of(memory));
  const Weights viewed = Weights::view<Format::row_int8>(all_of(memory), 20, 32);
  std::vector<float> out(20);
  EXPECT_TRUE(is_refused([&] { matmul(viewed, a, 1, out, {.scale = 1e20f}); }, {"finite product"}));
  EXPECT_TRUE(is_refused([&] { matmul(viewed.slice(16, 4), a, 1, out, {.scale = 1e20f}); },
                         {"finite product"}));
}

TEST_P(Tier, SlicesGiveTheirColumnsOfTheWholeProduct) {
  constexpr size_t kRows = 53, kM = 18;
  Random random(4);
  for (const Format format : all_formats) {
    const size_t cols = cols_for(format, 40);
    const Weights whole = random_weights(format, kRows, cols, random);
    const Weights rest = whole.slice(16, 37);
    const Weights parts[] = {whole.slice(0, 16), rest.slice(0, 16), rest.slice(16, 21),
                             rest.slice(16, 0)};
    const std::vector<float> a = random_matrix(kM, cols, random);
    for (const Activations activations : {Activations::int8, Activations::int8_row}) {
      std::vector<float> out(kM * kRows, kNan);
      for (size_t column = 0; const Weights& part : parts) {
        matmul(part, a, kM, span(out).subspan(column), {.stride = kRows}, {1, activations, isa()});
        column += part.rows();
      }
      EXPECT_TRUE(same_bits(out, multiply(whole, a, kM, {1, activations, isa()}))) << format;
    }
  }
}

TEST(BorrowedWeights, HaveTheBytesAndTheSumThatTheDesignPageWorksOut) {
  std::vector<uint8_t> file{0x00, 0x38, 0x89, 0x86, 0x8b, 0x88, 0x8f};
  file.resize(18, 0x88);
  const detail::Buffer memory = memory_for(Format::q4_0, 1, 32);
  const Weights weights =
      Weights::pack_into<Format::q4_0>(std::as_bytes(span(file)), 1, 32, all_of(memory));
  EXPECT_EQ(memory.size(), 320u);  // 288, in whole lines
  EXPECT_EQ(detail::read_unaligned<std::uint32_t>(memory.data() + 32), 0x888b86f9);
  std::vector<float> a{1, 0.5f, -2, 0, 0.25f};
  a.resize(32);
  EXPECT_FLOAT_EQ(multiply(weights, a, 1, {1, Activations::int8})[0], -269.0f / 127);
}

TEST(BorrowedWeights, AnOwnerMayBecomeItsOwnSlice) {
  Random random(5);
  Weights weights = random_weights(Format::row_int8, 40, 64, random);
  const std::vector<std::byte> file = bytes_of(weights);
  weights = weights.slice(16, 5);
  const Weights copy = weights;
  weights = {};
  EXPECT_TRUE(
      std::ranges::equal(bytes_of(copy), span(file).subspan(size_t{16} * 68, size_t{5} * 68)));
}

TEST(BorrowedWeights, RefusesBadMemoryAndRowsBeforeWriting) {
  Random random(6);
  std::vector<std::byte> file = random_bytes(Format::q8_0, 20, 64, random);
  const detail::Buffer buffer = memory_for(Format::q8_0, 40, 64);
  const span<std::byte> memory = all_of(buffer);
  const auto pack = [&](span<std::byte> into) {
    Weights::pack_into(Format::q8_0, file, 20, 64, into);
  };
  const size_t needed = Weights::bytes_needed(Format::q8_0, 20, 64);
  EXPECT_TRUE(is_refused([&] { pack(memory.first(needed - 1)); }, {"pack_into", "memory holds"}));
  EXPECT_TRUE(is_refused([&] { pack(memory.subspan(32)); }, {"aligned on 64"}));
  EXPECT_TRUE(is_refused([&] { return Weights::view(Format::q8_0, memory, 49, 64); },
                         {"view", "memory holds"}));
  EXPECT_TRUE(
      is_refused([&] { return Weights::view(Format::q8_0, memory, 20, 48); }, {"cols is 48"}));

  const Weights weights = Weights::from_bytes(Format::q8_0, file, 20, 64);
  EXPECT_TRUE(is_refused([&] { return weights.slice(8, 8); }, {"multiple of 16"}));
  EXPECT_TRUE(is_refused([&] { return weights.slice(16, 5); }, {"20 rows"}));
  EXPECT_TRUE(is_refused([&] { return weights.slice(16, SIZE_MAX); }, {"20 rows"}));

  file[file.size() - 33] = std::byte{0x7c};  // the last scale is no longer finite
  EXPECT_TRUE(is_refused([&] { pack(memory); }, {"file has a scale", "block 39"}));
  EXPECT_EQ(std::ranges::count(memory, std::byte{0xff}), std::ssize(memory));
}

TEST(Copies, OneWithoutMemoryThrowsAndChangesNothing) {
  Random random(1);
  const Weights large = random_weights(Format::q8_0, 32, 64, random);
  Weights small = random_weights(Format::q4_0, 16, 32, random);
  const std::vector<std::byte> bytes = bytes_of(small);
  QuantizedActivations many, few;
  many.assign(random.gaussians(4 * 64), 4, 64);
  few.assign(std::vector(32, 2.0f), 1, 32);

  std::pmr::memory_resource* const usual =
      std::pmr::set_default_resource(std::pmr::null_memory_resource());
  EXPECT_THROW(small = large, std::bad_alloc);
  EXPECT_THROW(few = many, std::bad_alloc);
  std::pmr::set_default_resource(usual);
  EXPECT_EQ(bytes_of(small), bytes);
  EXPECT_EQ(std::vector(few.values().begin(), few.values().end()), std::vector(32, 2.0f));
}

}  // namespace
}  // namespace qkern::test
