#pragma once

#include <functional>
#include <memory>

#include <qkern/gpu/device.hpp>

namespace qkern::gpu {

// Calls that were recorded once, and are queued again for the price of one launch. A replay reads
// and writes the same memory, so the stream and the calls' arguments must outlive the graph.
class Graph {
 public:
  // Records, and does not run, what `queue_calls` queues on `stream`. Each call should have run on
  // that stream before. One that waits for the stream, such as a download, throws Error.
  Graph(const Stream& stream, const std::function<void()>& queue_calls);

  // Queues the calls on the stream that recorded them.
  void replay() const;

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
  void* stream_;
};

}  // namespace qkern::gpu
