#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "fixture.hpp"
#include "server/child.hpp"
#include "server/request.hpp"

namespace qkern::test {
namespace {

using namespace std::chrono_literals;
using gpu::DeviceBuffer;
using gpu::KernelServer;
using gpu::KernelType;
using gpu::server::Bytes;
using gpu::server::FrameHeader;
using gpu::server::FrameKind;
using testing::HasSubstr;

Bytes bytes(std::string_view text) {
  const auto view = std::as_bytes(std::span(text));
  return {view.begin(), view.end()};
}

std::string worker_error(const std::function<void()>& call) {
  try {
    call();
  } catch (const gpu::WorkerError& error) {
    return error.what();
  }
  return "no WorkerError";
}

bool is_running(int pid) {
  return kill(pid, 0) == 0;
}

class ServedKernels : public GpuTest {
 protected:
  KernelServer server_;
};

TEST_F(ServedKernels, GiveTheBitsThatTheyGiveInProcess) {
  constexpr std::size_t kM = 9;
  constexpr std::size_t kN = 20;
  constexpr std::size_t kK = 32;
  const std::vector<float> x = random_.gaussians(kM * kK);
  const std::vector<float> w = random_.gaussians(kN * kK);
  const std::vector<float> per_output = random_.gaussians(kN);
  DeviceBuffer<float> out(kM * kN);

  gpu::gemm_f16(kM, kN, kK, DeviceBuffer(to_halves(x)), DeviceBuffer(to_halves(w)), out);
  EXPECT_TRUE(same_bits(server_.gemm_f16(kM, kN, kK, to_halves(x), to_halves(w)), out.to_host()));

  gpu::matmul({w, kN, kK}, DeviceBuffer(x), kM, DeviceBuffer(per_output), out);
  EXPECT_TRUE(same_bits(server_.matmul(kM, kN, kK, x, w, per_output), out.to_host()));

  const auto a = random_.int8s(kM * kK);
  const auto b = random_.int8s(kN * kK);
  const auto bias = random_.integers<std::int32_t>(kN, -99, 99);
  DeviceBuffer<std::int32_t> exact(kM * kN);
  gpu::qgemm_i8(kM, kN, kK, DeviceBuffer(a), 0.3F, DeviceBuffer(b), DeviceBuffer(per_output),
                DeviceBuffer(bias), exact);
  EXPECT_EQ(server_.qgemm_i8(kM, kN, kK, a, 0.3F, b, per_output, bias), exact.to_host());

  const std::vector<float> beta = random_.gaussians(kN);
  DeviceBuffer<float> rows(w.size());
  gpu::layer_norm_rows(DeviceBuffer(w), DeviceBuffer(per_output), DeviceBuffer(beta), 0.1F, rows);
  EXPECT_TRUE(same_bits(server_.layer_norm_rows(w, per_output, beta, 0.1F), rows.to_host()));
  gpu::rms_norm_rows(DeviceBuffer(w), DeviceBuffer(per_output), 0.1F, rows);
  EXPECT_TRUE(same_bits(server_.rms_norm_rows(w, per_output, 0.1F), rows.to_host()));

  EXPECT_NE(server_.worker_pid(KernelType::gemm_f16), server_.worker_pid(KernelType::matmul));
  EXPECT_FALSE(server_.worker_pid(KernelType::echo));
}

TEST_F(ServedKernels, ReadQ4_0Blocks) {
  Bytes block(18, std::byte{0xb9});  // 16 values of 1, then 16 of 3
  block[0] = std::byte{0x00};        // a scale of 0.5
  block[1] = std::byte{0x38};
  std::vector<float> a(32, 1);
  a[31] = 2;
  EXPECT_EQ(server_.q4_0_gemm(1, 1, 32, a, 4, block), std::vector{4 * 0.5F * (16 + 17 * 3)});
}

TEST_F(ServedKernels, RefuseABadArgumentAndCarryOn) {
  const auto three = to_halves({1, 2, 3});
  EXPECT_EQ(server_.gemm_f16(1, 1, 3, three, three), std::vector{14.0F});
  const auto pid = server_.worker_pid(KernelType::gemm_f16);
  EXPECT_TRUE(is_refused([&] { server_.gemm_f16(2, 2, 2, three, three); }, {"a holds 3", "4"}));
  EXPECT_TRUE(is_refused([&] { server_.gemm_f16(1 << 20, 1 << 20, 0, {}, {}); }, {"at most"}));
  EXPECT_EQ(server_.gemm_f16(1, 1, 2, three, three), std::vector{5.0F});
  EXPECT_EQ(server_.worker_pid(KernelType::gemm_f16), pid);
}

TEST_F(ServedKernels, RunOnTheDeviceThatIsAskedFor) {
  const std::vector x{2.0F};
  const int count = gpu::device_count();
  KernelServer absent({.device = count});
  EXPECT_THAT(worker_error([&] { absent.rms_norm_rows(x, x, 0); }), HasSubstr("SetDevice failed"));
  EXPECT_EQ(absent.echo(bytes("no device")), bytes("no device"));
  EXPECT_TRUE(is_refused([] { KernelServer({.device = -1}); }, {"device", "-1"}));

  // This process has read the variable already, so only the worker gets a second device.
  const bool emulated = gpu::backend() == gpu::Backend::emulator;
  setenv("QKERN_EMULATOR_DEVICES", "gfx90a,sm_80", 1);
  EXPECT_EQ(KernelServer({.device = emulated ? 1 : count - 1}).rms_norm_rows(x, x, 0), x);
  unsetenv("QKERN_EMULATOR_DEVICES");
}

TEST(KernelServer, ReportsEachFaultAndRestartsTheWorker) {
  const std::pair<const char*, const char*> faults[] = {
      {"crash", "killed by signal 9"},        {"exit", "exited with status 3"},
      {"short", "short frame: 5 of"},         {"oversized", "oversized frame"},
      {"bad header", "header fails"},         {"bad payload", "payload fails"},
      {"wrong size", "a result of 10 bytes"}, {"device fault", "failed: device fault"}};
  KernelServer server({.worker = FAULTY_WORKER});
  for (const auto& fault : faults) {
    ASSERT_EQ(server.echo(bytes("fine")), bytes("fine"));
    const int pid = server.worker_pid(KernelType::echo).value();
    EXPECT_THAT(worker_error([&] { server.echo(bytes(fault.first)); }),
                testing::AllOf(HasSubstr("the echo worker"), HasSubstr(fault.second)));
    EXPECT_FALSE(is_running(pid)) << fault.first;
  }
}

TEST(KernelServer, StopsAWorkerAtItsTimeLimit) {
  KernelServer server({.worker = FAULTY_WORKER, .time_limit = 1s});
  EXPECT_THAT(worker_error([&] { server.echo(bytes("hang")); }), HasSubstr("limit of 1000 ms"));
  ASSERT_EQ(server.echo(bytes("fine")), bytes("fine"));

  // A request larger than the pipe must not block on a worker that has stopped reading.
  kill(server.worker_pid(KernelType::echo).value(), SIGSTOP);
  EXPECT_THAT(worker_error([&] { server.echo(Bytes(1 << 20)); }), HasSubstr("time limit"));
  EXPECT_TRUE(is_refused([] { KernelServer({.time_limit = 0s}); }, {"time_limit"}));
}

TEST(KernelServer, SurvivesAWorkerThatDiedBetweenCalls) {
  KernelServer server({.time_limit = std::chrono::milliseconds::max()});
  server.echo({});
  const int pid = server.worker_pid(KernelType::echo).value();
  kill(pid, SIGKILL);
  siginfo_t ended{};
  waitid(P_PID, static_cast<id_t>(pid), &ended, WEXITED | WNOWAIT);
  EXPECT_THAT(worker_error([&] { server.echo({}); }), HasSubstr("killed by signal 9"));
  EXPECT_EQ(server.echo(bytes("again")), bytes("again"));
}

TEST(KernelServer, RefusesAStaleOrMissingWorker) {
  EXPECT_THAT(
      worker_error([] { KernelServer({.worker = FAULTY_WORKER}).rms_norm_rows({}, {}, 0); }),
      testing::AllOf(HasSubstr("is stale"), HasSubstr(std::string(gpu::fingerprint()))));
  EXPECT_THAT(worker_error([] { KernelServer({.worker = WORKER ".missing"}).echo({}); }),
              HasSubstr("could not be started"));
}

TEST(KernelServer, GivesEachThreadItsOwnAnswers) {
  KernelServer server;
  std::jthread([&] { server.echo({}); }).join();  // the worker outlives the thread that started it
  const auto pid = server.worker_pid(KernelType::echo);
  {
    std::vector<std::jthread> threads;
    for (std::uint8_t id = 0; id < 4; ++id) {
      threads.emplace_back([&, id] {
        for (std::size_t size = 1; size < 500'000; size *= 3) {
          const Bytes request(size, std::byte{id});
          EXPECT_TRUE(server.echo(request) == request);
        }
      });
    }
  }
  EXPECT_EQ(server.worker_pid(KernelType::echo), pid);
}

TEST(KernelServer, TakesItsWorkersWithIt) {
  auto server = std::make_unique<KernelServer>();
  server->echo({});
  const int pid = server->worker_pid(KernelType::echo).value();
  EXPECT_TRUE(is_running(pid));
  server.reset();
  EXPECT_FALSE(is_running(pid));
}

// NOLINTBEGIN(bugprone-use-after-move)
TEST(KernelServer, RefusesCallsOnceMovedFrom) {
  KernelServer server;
  server.echo({});
  const auto pid = server.worker_pid(KernelType::echo);
  KernelServer taken = std::move(server);
  EXPECT_FALSE(server.worker_pid(KernelType::echo));
  EXPECT_TRUE(is_refused([&] { server.echo({}); }, {"moved from"}));
  server = std::move(taken);
  EXPECT_EQ(server.echo(bytes("back")), bytes("back"));
  EXPECT_EQ(server.worker_pid(KernelType::echo), pid);
}
// NOLINTEND(bugprone-use-after-move)

// Runs `check` in a new process and process group, which it may do with as it likes.
void expect_in_own_process(const std::function<bool()>& check) {
  EXPECT_EXIT(_exit(setpgid(0, 0) == 0 && check() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST(KernelServerDeathTest, KeepsItsWorkerWhenTheCallerHandlesATerminalsSignal) {
  for (const int number : {SIGINT, SIGQUIT, SIGHUP}) {
    expect_in_own_process([number] {
      std::signal(number, [](int /*number*/) {});
      KernelServer server;
      server.echo({});
      kill(0, number);
      return server.echo(bytes("still here")) == bytes("still here");
    });
  }
}

TEST(KernelServerDeathTest, KeepsPrintingOutOfItsPipesWhenStandardDescriptorsAreClosed) {
  const std::vector<int> choices[] = {{0}, {1}, {2}, {0, 1}, {1, 2}, {0, 1, 2}};
  for (const std::vector<int>& closed : choices) {
    expect_in_own_process([&] {
      for (const int descriptor : closed) close(descriptor);
      KernelServer server;
      server.echo({});
      const auto is_closed = [](int descriptor) { return fcntl(descriptor, F_GETFD) < 0; };
      const std::filesystem::path worker =
          "/proc/" + std::to_string(server.worker_pid(KernelType::echo).value());
      const bool worker_prints_elsewhere =
          closed.back() != STDERR_FILENO || read_symlink(worker / "fd/1") == "/dev/null";
      return std::ranges::all_of(closed, is_closed) && worker_prints_elsewhere &&
             server.echo(bytes("whole")) == bytes("whole");
    });
  }
}

// This process keeps the worker's input open, so only the worker's watch on its parent can end it.
TEST(Worker, DoesNotOutliveAParentThatIsKilled) {
  ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  const gpu::server::Pipe input;
  gpu::server::Pipe output;
  const pid_t parent = fork();
  if (parent == 0) {
    const std::string self = std::to_string(getpid());
    if (fork() == 0) {
      dup2(input[input.kRead], STDIN_FILENO);
      dup2(output[output.kWrite], STDOUT_FILENO);
      execl(WORKER, WORKER, "echo", self.c_str(), nullptr);
      _exit(EXIT_FAILURE);
    }
    for (;;) pause();
  }
  output.close(output.kWrite);
  const int replies = output[output.kRead];
  fcntl(replies, F_SETFL, O_NONBLOCK);
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  EXPECT_NO_THROW(gpu::server::read_frame(replies, deadline));
  kill(parent, SIGKILL);
  waitpid(parent, nullptr, 0);
  ASSERT_THROW(gpu::server::read_frame(replies, deadline), gpu::server::PipeClosed);
  EXPECT_GT(wait(nullptr), 0);
}

// Sends the real worker something that is not a request, and returns its complaint.
std::string complaint_about(const std::function<void(int descriptor)>& send) {
  const gpu::server::Child worker(WORKER, "gemm_f16");
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  gpu::server::read_frame(worker.replies(), deadline);
  send(worker.requests());
  const gpu::server::Frame reply = gpu::server::read_frame(worker.replies(), deadline);
  return reply.kind == FrameKind::failure ? reply.text() : "no failure";
}

TEST(Worker, RefusesBadFrames) {
  const auto header = [](FrameHeader sent) {
    return [sent](int descriptor) { EXPECT_GT(write(descriptor, &sent, sizeof sent), 0); };
  };
  const auto frame = [](FrameKind kind, const Bytes& payload) {
    return [=](int descriptor) { gpu::server::write_frame(descriptor, kind, payload); };
  };
  FrameHeader altered = FrameHeader::of(FrameKind::request, 8, 0);
  altered.length += 1;
  EXPECT_THAT(complaint_about(header(altered)), HasSubstr("header fails"));
  EXPECT_THAT(complaint_about(header(FrameHeader::of(FrameKind::request, UINT64_MAX, 0))),
              HasSubstr("oversized"));
  EXPECT_THAT(complaint_about(frame(FrameKind::hello, {})), HasSubstr("expected a request"));
  EXPECT_THAT(complaint_about(frame(FrameKind::request, Bytes(9, std::byte{0xff}))),
              HasSubstr("runs past the end"));
  EXPECT_THAT(complaint_about(frame(FrameKind::request, gpu::server::encode_request(1.0F))),
              HasSubstr("ends within a value"));
}

}  // namespace
}  // namespace qkern::test
