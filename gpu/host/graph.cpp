#include <qkern/gpu/graph.hpp>

#include "host/arguments.hpp"
#include "host/runtime.hpp"

namespace qkern::gpu {
namespace {

struct DestroyRecording {
  void operator()(hipGraph_t graph) const { static_cast<void>(hipGraphDestroy(graph)); }
};
using Recording = std::unique_ptr<std::remove_pointer_t<hipGraph_t>, DestroyRecording>;

Recording record(hipStream_t stream, const std::function<void()>& queue_calls) {
  check(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal), "hipStreamBeginCapture");
  hipGraph_t graph{};
  try {
    queue_calls();
  } catch (...) {
    // The stream is of no use until its capture ends.
    if (hipStreamEndCapture(stream, &graph) == hipSuccess) DestroyRecording{}(graph);
    static_cast<void>(hipGetLastError());
    throw;
  }
  check(hipStreamEndCapture(stream, &graph), "hipStreamEndCapture");
  return Recording(graph);
}

hipGraphExec_t instantiate(const Recording& recording) {
  hipGraphExec_t graph{};
  check(hipGraphInstantiateWithFlags(&graph, recording.get(), 0), "hipGraphInstantiateWithFlags");
  return graph;
}

void destroy_graph(void* graph) {
  static_cast<void>(hipGraphExecDestroy(static_cast<hipGraphExec_t>(graph)));
}

}  // namespace

Graph::Graph(const Stream& stream, const std::function<void()>& queue_calls)
    : handle_(instantiate(record(stream_of({&stream}), queue_calls)), destroy_graph),
      stream_(stream.native_handle()) {}

void Graph::replay() const {
  if (!handle_) Arguments("gpu::Graph").refuse("this graph has been moved from");
  check(
      hipGraphLaunch(static_cast<hipGraphExec_t>(handle_.get()), static_cast<hipStream_t>(stream_)),
      "hipGraphLaunch");
}

}  // namespace qkern::gpu
