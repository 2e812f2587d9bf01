#include "peers/kernel_rows.hpp"

#include <fmt/format.h>

#include "workloads/verify.hpp"

namespace qkern::bench::versus {
namespace {

// By the format, without the padding that a library may add.
std::size_t weight_bytes(const RowName& row) {
  const auto [m, n, k] = row.shape;
  if (row.kernel() == Kernel::layer_norm) return 2 * n * sizeof(float);
  if (row.kernel() == Kernel::int8) return n * k;
  if (row.lane == "qkern_row") return n * (k / 2 + sizeof(float));
  return n * k / Q4Block::kValues * sizeof(Q4Block);
}

Work work_of(const RowName& row) {
  const auto [m, n, k] = row.shape;
  if (row.kernel() == Kernel::layer_norm) {
    return {m * n, weight_bytes(row) + 2 * m * n * sizeof(float)};
  }
  // Only the weights of a cold row come from memory.
  if (row.mode.cold) return {row.shape.operations(), weight_bytes(row)};
  const std::size_t in = m * k * (row.kernel() == Kernel::int8 ? 1 : sizeof(float));
  const std::size_t out = m * n * (row.lane.starts_with("xnnpack") ? 1 : sizeof(float));
  return {row.shape.operations(), weight_bytes(row) + in + out};
}

// Each of these runners has its own input and output too.
std::size_t runners_for(const RowName& row) {
  return copies_for(row, work_of(row).bytes);
}

Multiplier multiplier_of(const RowName& row) {
  if (row.kernel() == Kernel::int8) {
    const bool saturates = row.lane.ends_with("u8s8") || row.lane.starts_with("ggml");
    return saturates ? Multiplier::int4 : Multiplier::int8;
  }
  return row.kernel() == Kernel::int4 ? Multiplier::int4 : Multiplier::f32;
}

class LaneEntrant final : public Entrant {
 public:
  LaneEntrant(const Lane& lane, const RowName& row)
      : Entrant(row.mode, runners_for(row)),
        error_limit_(lane.error_limit),
        problem_(shared_in_contest(
            row, "problem", [&] { return std::make_shared<Problem>(lane.kernel, row.shape); })) {
    for (std::size_t copy = runners_for(row); copy > 0; --copy) {
      runners_.push_back(lane.make(*problem_, thread_count(row.mode)));
    }
    run_first_time();
  }

 private:
  void run(std::size_t copy) override { runners_[copy]->run(); }

  double check(std::size_t copy) override {
    const double error = runners_[copy]->error(*problem_);
    // The relative error of a handful of outputs can be anything.
    const bool judged = problem_->m * problem_->n >= 256 || error_limit_ == 0;
    if (judged && !(error <= error_limit_)) {
      throw WrongResult(fmt::format("the error is {:.3g}, above {}", error, error_limit_));
    }
    return error;
  }

  double error_limit_;
  std::shared_ptr<const Problem> problem_;
  std::vector<std::unique_ptr<Runner>> runners_;
};

MakeEntrant entrant_maker(const Lane& lane, const RowName& row) {
  return [lane, row = row.in_lane(lane.name)] { return std::make_shared<LaneEntrant>(lane, row); };
}

// qkern_row is paired with qkern_block, and a peer with both.
Entry entry_of(const Lane& lane, const RowName& row, std::span<const Lane> ours) {
  Entry entry{.name = row,
              .work = work_of(row),
              .held_bytes = runners_for(row) * work_of(row).bytes,
              .multiplier = multiplier_of(row),
              .make = entrant_maker(lane, row)};
  for (const Lane& baseline : ours) {
    if (baseline.kernel != lane.kernel) continue;
    if (baseline.name == lane.name) break;
    entry.baselines.push_back(
        {ratio_counter(baseline.name), baseline.name, entrant_maker(baseline, row)});
  }
  return entry;
}

bool can_run(const Lane& lane, const RowName& row, Absences& absences) {
  const bool users_shape = !user_shapes().empty();
  if (lane.kernel == Kernel::layer_norm) {
    if (users_shape) absences.add("versus/layer_norm/*", "--shapes gives only products", row);
    return !users_shape && !row.mode.cold;
  }
  if (row.shape.k % lane.k_multiple != 0) {
    absences.add(fmt::format("versus/{}/{}", row.subject, lane.name),
                 fmt::format("it needs K to be a multiple of {}", lane.k_multiple), row);
    return false;
  }
  return !row.mode.cold || can_run_cold(row, weight_bytes(row), users_shape, absences);
}

bool is_key_shape(const RowName& row) {
  const auto [m, n, k] = row.shape;
  if (row.kernel() == Kernel::layer_norm) return (m == 64 && n == 768) || (m == 512 && n == 4096);
  return (n == 4096 && (k == 4096 || k == 11008)) || (n == 4864 && k == 896) ||
         row.shape == Shape{512, 2048, 2048};
}

}  // namespace

bool is_key_row(const RowName& row, std::string_view isa) {
  const std::size_t m = row.shape.m;
  const bool is_norm = row.kernel() == Kernel::layer_norm;
  const bool has_dot_product = isa.ends_with("_vnni") || isa.starts_with("neon_");
  if (!is_key_shape(row)) return false;
  if (row.mode.threads != 1) return row.is_qkern() && !is_norm && m >= 32;
  if (is_norm) return row.lane != "ort";
  if (row.kernel() == Kernel::int4_f32) return !row.mode.cold && (m == 1 || m >= 32);
  if (row.lane == "qkern_row") return !row.mode.cold && (has_dot_product || m >= 32);
  if (m == 1 || row.mode.cold) return m == 1;
  if (row.kernel() == Kernel::int4) return m >= 8 || (has_dot_product && !row.is_qkern());
  return m >= 8 && (has_dot_product || (row.lane != "xnnpack_qs8" && row.lane != "ggml_q8_0"));
}

void add_kernel_rows(Registry& registry, std::span<const Peer> peers, bool key_rows_only,
                     Absences& absences) {
  const std::vector<Lane> ours = qkern_lanes();
  const auto add_lane = [&](const Lane& lane, const RowName& contest, const Peer* peer) {
    const RowName row = contest.in_lane(lane.name);
    if (lane.kernel != row.kernel() || !is_selected(registry, row)) return;
    if (key_rows_only && !is_key_row(row, isa_name(default_isa()))) return;
    if (!lane.make) {
      absences.add("versus/" + peer->name, peer->absence + "; " + peer->remedy, row);
    } else if (can_run(lane, row, absences)) {
      add_entry(registry, entry_of(lane, row, ours));
    }
  };
  for (const Kernel kernel : kKernels) {
    const std::vector<Shape> norm_shapes{{64, 768, 1}, {512, 4096, 1}};
    for (const Shape& shape : kernel == Kernel::layer_norm ? norm_shapes : model_shapes()) {
      for (const Mode mode : modes()) {
        const RowName contest{std::string(kernel_name(kernel)), "", mode, shape};
        for (const Lane& lane : ours) add_lane(lane, contest, nullptr);
        for (const Peer& peer : peers) {
          for (const Lane& lane : peer.lanes) add_lane(lane, contest, &peer);
        }
      }
    }
  }
}

}  // namespace qkern::bench::versus
