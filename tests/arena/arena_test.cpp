#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <qkern/arena.hpp>

#include "support/assertions.hpp"
#include "support/random.hpp"

namespace qkern::test {
namespace {

static_assert(std::is_nothrow_move_constructible_v<WeightArena>);
static_assert(std::is_nothrow_move_assignable_v<WeightArena>);
static_assert(!std::is_copy_constructible_v<WeightArena>);
static_assert(!std::is_convertible_v<std::size_t, WeightArena>);

bool is_aligned(const void* address, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
}

bool all_equal(std::span<const std::int8_t> values, std::int8_t expected) {
  return std::all_of(values.begin(), values.end(), [=](std::int8_t v) { return v == expected; });
}

std::span<std::int8_t> take_filled(WeightArena& arena, std::size_t count, std::int8_t value) {
  const std::span<std::int8_t> values = arena.alloc_i8(count).value();
  std::fill(values.begin(), values.end(), value);
  return values;
}

TEST(Arena, RoundsItsCapacityUpTo64Bytes) {
  EXPECT_EQ(WeightArena(0).capacity(), 0u);
  EXPECT_EQ(WeightArena(1).capacity(), 64u);
  EXPECT_EQ(WeightArena(64).capacity(), 64u);
  EXPECT_EQ(WeightArena(65).capacity(), 128u);
}

TEST(Arena, RefusesACapacityThatCannotExist) {
  EXPECT_TRUE(is_refused([] { WeightArena(SIZE_MAX).reset(); }, {"WeightArena", "bytes"}));
}

TEST(Arena, RoundsEveryAllocationUp) {
  WeightArena arena(1024);
  EXPECT_EQ(arena.alloc_i8(1).value().size(), 1u);
  EXPECT_EQ(arena.offset(), 64u);
  EXPECT_EQ(arena.alloc_i32(17).value().size(), 17u);
  EXPECT_EQ(arena.offset(), 192u);
  EXPECT_EQ(arena.alloc_f32(16).value().size(), 16u);
  EXPECT_EQ(arena.offset(), 256u);
  EXPECT_TRUE(arena.alloc<double>(0).value().empty());
  EXPECT_EQ(arena.remaining(), 768u);
}

TEST(Arena, ARequestThatDoesNotFitChangesNothing) {
  WeightArena arena(256);
  ASSERT_TRUE(arena.alloc_i8(1));
  for (const std::size_t count :
       {std::size_t{193}, SIZE_MAX / 4 + 1, SIZE_MAX / 2, SIZE_MAX - 62, SIZE_MAX}) {
    EXPECT_FALSE(arena.alloc_i8(count)) << count;
    EXPECT_FALSE(arena.alloc_f32(count)) << count;
    EXPECT_THROW(static_cast<void>(arena.resource()->allocate(count)), std::bad_alloc) << count;
    EXPECT_EQ(arena.offset(), 64u);
  }
  EXPECT_TRUE(arena.alloc_i8(192));
  EXPECT_TRUE(arena.alloc_i8(0));
  EXPECT_FALSE(arena.alloc_i8(1));
}

TEST(Arena, MemoryIsZeroWhenFirstHandedOut) {
  // Later rounds are likely to be given the block that the round before dirtied.
  for (const std::size_t bytes : {4096u, 4096u, 3u << 20, 3u << 20, 3u << 20}) {
    WeightArena arena(bytes);
    const std::span<std::int8_t> values = arena.alloc_i8(bytes).value();
    EXPECT_TRUE(all_equal(values, 0));
    std::fill(values.begin(), values.end(), std::int8_t{-1});
  }
}

TEST(Arena, ResetKeepsWhatWasWrittenAndTheRestIsStillZero) {
  WeightArena arena(256);
  const std::span<std::int8_t> before = take_filled(arena, 100, 7);
  arena.reset();
  EXPECT_EQ(arena.offset(), 0u);
  const std::span<std::int8_t> after = arena.alloc_i8(256).value();
  EXPECT_EQ(after.data(), before.data());
  EXPECT_TRUE(all_equal(after.first(100), 7));
  EXPECT_TRUE(all_equal(after.subspan(100), 0));
}

TEST(Arena, RandomAllocationsAreAlignedAndDisjoint) {
  Random random(1);
  WeightArena arena(16384);
  std::vector<std::span<std::int8_t>> taken;
  while (arena.remaining() >= 512) {
    const auto mark = static_cast<std::int8_t>(taken.size());
    taken.push_back(take_filled(arena, random.integer<std::size_t>(0, 500), mark));
  }
  for (std::size_t i = 0; i < taken.size(); ++i) {
    EXPECT_TRUE(is_aligned(taken[i].data(), 64));
    EXPECT_TRUE(all_equal(taken[i], static_cast<std::int8_t>(i)));
  }
}

TEST(Arena, HonoursAlignmentsAbove64Bytes) {
  struct alignas(256) Wide {
    float values[64];
  };
  WeightArena arena(16384);
  ASSERT_TRUE(arena.alloc_i8(1));
  EXPECT_TRUE(is_aligned(arena.alloc<Wide>(2).value().data(), 256));
  EXPECT_TRUE(is_aligned(arena.resource()->allocate(1, 4096), 4096));
  EXPECT_TRUE(is_aligned(arena.resource()->allocate(1, 1), 64));
}

TEST(Arena, ALargeBlockStartsOnAHugePage) {
  WeightArena arena(4u << 20);
  EXPECT_TRUE(is_aligned(arena.alloc_i8(1).value().data(), 2u << 20));
}

TEST(Arena, TheResourceSurvivesAMove) {
  WeightArena first(1024);
  std::pmr::memory_resource* resource = first.resource();
  const std::span<std::int8_t> values = take_filled(first, 10, 3);

  WeightArena second(std::move(first));
  WeightArena third(64);
  third = std::move(second);
  EXPECT_EQ(third.resource(), resource);
  const std::pmr::vector<std::int32_t> numbers(32, resource);
  EXPECT_EQ(third.offset(), 64u + 128u);
  EXPECT_TRUE(all_equal(values, 3));
}

TEST(Arena, IsEmptyAfterBeingMovedFrom) {
  std::vector<WeightArena> arenas;
  arenas.emplace_back(1024);
  const WeightArena taker(std::move(arenas[0]));
  arenas[0].reset();
  EXPECT_EQ(arenas[0].remaining(), 0u);
  EXPECT_FALSE(arenas[0].alloc_i8(1));
  EXPECT_THROW(static_cast<void>(arenas[0].resource()->allocate(1)), std::bad_alloc);
}

TEST(ArenaSize, MatchesTheKnownAnswers) {
  EXPECT_EQ(calculate_arena_size(4, 256, 4, 8), 3219456u);
  EXPECT_EQ(calculate_arena_size(12, 768, 4, 8), 85598208u);
  EXPECT_EQ(calculate_arena_size(24, 1024, 4, 8), 303759360u);
  EXPECT_EQ(calculate_arena_size(4, 256, 4, 1), 3219456u);
  EXPECT_EQ(calculate_arena_size(0, 256, 4, 8), 0u);
  EXPECT_EQ(calculate_arena_size(4, 0, 4, 8), 0u);
}

TEST(ArenaSize, IsExactlyWhatThePlainArraysTake) {
  Random random(2);
  for (int round = 0; round < 50; ++round) {
    const auto layers = random.integer<std::size_t>(1, 3);
    const auto hidden = random.integer<std::size_t>(1, 70);
    const auto ffn_mult = random.integer<std::size_t>(0, 5);
    WeightArena arena(calculate_arena_size(layers, hidden, ffn_mult, 1));
    const auto place_matrix = [&](std::size_t rows, std::size_t cols) {
      return arena.alloc_i8(rows * cols) && arena.alloc_f32(rows) && arena.alloc_i32(rows);
    };
    for (std::size_t layer = 0; layer < layers; ++layer) {
      for (int i = 0; i < 4; ++i) ASSERT_TRUE(place_matrix(hidden, hidden));
      ASSERT_TRUE(place_matrix(hidden * ffn_mult, hidden));
      ASSERT_TRUE(place_matrix(hidden, hidden * ffn_mult));
    }
    EXPECT_EQ(arena.remaining(), 0u);
  }
}

TEST(ArenaSize, RefusesASizeThatOverflows) {
  const auto refused = [](std::size_t layers, std::size_t hidden, std::size_t ffn_mult) {
    return is_refused([=] { calculate_arena_size(layers, hidden, ffn_mult, 8); },
                      {"calculate_arena_size", "overflows"});
  };
  EXPECT_TRUE(refused(SIZE_MAX, 1, 1));
  EXPECT_TRUE(refused(1, std::size_t{1} << 32, 1));
  EXPECT_TRUE(refused(1, 2, SIZE_MAX / 2 + 1));
  EXPECT_TRUE(refused(1, (std::size_t{1} << 31) - 8, 1));  // each array fits, their sum does not
}

}  // namespace
}  // namespace qkern::test
