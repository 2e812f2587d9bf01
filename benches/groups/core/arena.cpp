// The core groups that time the weight arena and its size calculation.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include <qkern/arena.hpp>

#include "harness/group.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {
namespace {

using benchmark::DoNotOptimize;

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kArenaBytes = 1024 * kKiB;
constexpr std::size_t kBlockBytes = 1024;  // 1024 int8 values, or 256 f32.

enum class Blocks { i8, f32, alternating };

template <Blocks kBlocks, class Use>
void allocate(WeightArena& arena, std::size_t count, Use use) {
  for (std::size_t i = 0; i < count; ++i) {
    if (kBlocks == Blocks::i8 || (kBlocks == Blocks::alternating && i % 2 == 0)) {
      use(arena.alloc_i8(kBlockBytes));
    } else {
      use(arena.alloc_f32(kBlockBytes / sizeof(float)));
    }
  }
}

constexpr auto kKeep = [](auto block) { DoNotOptimize(block); };

constexpr auto kCheck = [](auto block) {
  require(block && block->size_bytes() == kBlockBytes, "a block of the size asked for");
  require(reinterpret_cast<std::uintptr_t>(block->data()) % 64 == 0, "64-byte alignment");
  require(std::ranges::all_of(*block, [](auto value) { return value == 0; }), "zeroed memory");
};

Workload create(std::size_t bytes) {
  const WeightArena sample(bytes);
  require(sample.capacity() == bytes && sample.offset() == 0, "an empty arena of that capacity");
  return {.loop = repeat([bytes] {
            WeightArena arena(bytes);
            DoNotOptimize(&arena);
          })};
}

template <Blocks kBlocks, std::size_t kCount>
Workload create_and_allocate() {
  WeightArena sample(kArenaBytes);
  allocate<kBlocks>(sample, kCount, kCheck);
  require(sample.offset() == kCount * kBlockBytes, "the blocks to lie end to end");
  return {.loop = repeat([] {
            WeightArena arena(kArenaBytes);
            allocate<kBlocks>(arena, kCount, kKeep);
          })};
}

Workload reset_and_reuse() {
  WeightArena arena(kArenaBytes);
  for (int round = 0; round < 2; ++round) {
    arena.reset();
    allocate<Blocks::i8>(arena, 100, kCheck);
    require(arena.offset() == 100 * kBlockBytes, "reset() to start from the beginning");
  }
  return {.loop = repeat([arena = std::move(arena)]() mutable {
            arena.reset();
            allocate<Blocks::i8>(arena, 100, kKeep);
          })};
}

void add_allocation_rows(Registry& registry) {
  for (const std::size_t kibibytes : {64U, 256U, 1024U}) {
    registry.add({.name = fmt::format("arena_alloc/create/{}KB", kibibytes),
                  .prepare = [kibibytes] { return create(kibibytes * kKiB); }});
  }
  registry.add(
      {.name = "arena_alloc/alloc_i8_1024", .prepare = create_and_allocate<Blocks::i8, 100>});
  registry.add(
      {.name = "arena_alloc/alloc_f32_256", .prepare = create_and_allocate<Blocks::f32, 100>});
  registry.add(
      {.name = "arena_alloc/alloc_mixed", .prepare = create_and_allocate<Blocks::alternating, 50>});
  registry.add({.name = "arena_alloc/reset_reuse", .prepare = reset_and_reuse});
}

Workload size_calculation(std::size_t layers, std::size_t hidden) {
  auto step = [layers, hidden, ffn_mult = std::size_t{4}, heads = std::size_t{8}] {
    return calculate_arena_size(layers, hidden, ffn_mult, heads);
  };
  // A layer has 12 squares of int8 weights, and 9 * hidden rows that each have a scale and a bias.
  // These widths need no rounding.
  const std::size_t expected = layers * (12 * hidden * hidden + 9 * hidden * 8);
  require(step() == expected, fmt::format("{} bytes", expected));
  return {.loop = repeat(step)};
}

void add_size_rows(Registry& registry) {
  using Model = std::pair<std::size_t, std::size_t>;
  for (const Model& model : {Model{4, 256}, Model{12, 768}, Model{24, 1024}}) {
    registry.add({.name = fmt::format("arena_size_calc/{}L_{}H", model.first, model.second),
                  .prepare = [model] { return size_calculation(model.first, model.second); }});
  }
}

const Registration kAllocation{
    {.name = "arena_alloc", .core = true, .add_rows = add_allocation_rows}};
const Registration kSize{{.name = "arena_size_calc", .core = true, .add_rows = add_size_rows}};

}  // namespace
}  // namespace qkern::bench
