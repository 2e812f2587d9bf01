#include "host/rendezvous.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace qkern::test {
namespace {

std::span<std::byte> locked;
std::atomic<int> arrivals;

void wait_for_company(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  const auto* const address = static_cast<std::byte*>(fault->si_addr);
  if (address < locked.data() || address >= locked.data() + locked.size()) std::abort();
  ++arrivals;
  for (int waits = 0; arrivals < 2 && waits < 10'000; ++waits) usleep(1000);
  mprotect(locked.data(), locked.size(), PROT_READ | PROT_WRITE);
}

}  // namespace

bool two_threads_touch(std::size_t count, const std::function<void(std::span<float>)>& use) {
  const std::size_t bytes = count * sizeof(float);
  void* const start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  locked = {static_cast<std::byte*>(start), bytes};
  arrivals = 0;
  struct sigaction handler {};
  handler.sa_sigaction = wait_for_company;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &handler, nullptr);
  use({static_cast<float*>(start), count});
  munmap(start, bytes);
  return arrivals >= 2;
}

}  // namespace qkern::test
