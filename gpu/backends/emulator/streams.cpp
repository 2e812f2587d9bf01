// Streams, graphs and events. A non-blocking stream runs nothing until something waits for it: the
// schedule under which a missing wait does most harm.
#include "streams.hpp"

#include <chrono>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace qkern::gpu {

struct EmulatedGraph {
  std::vector<emulator::Step> steps;
  bool spoiled = false;
};

struct EmulatedStream {
  bool blocking = true;
  std::vector<emulator::Step> pending{};
  std::optional<EmulatedGraph> capture{};
};

struct EmulatedEvent {
  std::chrono::steady_clock::time_point time;
};

namespace {

struct Streams {
  std::mutex mutex;  // held while steps run
  std::set<hipStream_t> all;
  EmulatedStream per_thread;
};

// Never destroyed, so that it outlives the callers' statics.
Streams& streams() {
  static auto* const instance = new Streams;
  return *instance;
}

thread_local hipStream_t being_captured = nullptr;
thread_local hipStreamCaptureMode capture_mode = hipStreamCaptureModeThreadLocal;

hipError_t spoil_capture(hipStream_t stream) {
  if (stream->capture) stream->capture->spoiled = true;
  return emulator::failure(hipErrorStreamCaptureUnsupported);
}

hipError_t run_steps(const std::vector<emulator::Step>& steps) {
  for (const emulator::Step& step : steps) {
    if (const hipError_t status = step(); status != hipSuccess) return status;
  }
  return hipSuccess;
}

}  // namespace

EmulatedStream* const hipStreamPerThread = &streams().per_thread;

hipError_t emulator::enqueue(hipStream_t stream, Step step) {
  const std::lock_guard lock(streams().mutex);
  if (stream == nullptr) {
    // It would have to wait for the blocking stream, whose work does not run.
    return being_captured && being_captured->blocking ? spoil_capture(being_captured) : step();
  }
  if (stream->blocking && !stream->capture) return step();
  (stream->capture ? stream->capture->steps : stream->pending).push_back(std::move(step));
  return hipSuccess;
}

hipError_t emulator::refuse_in_capture() {
  const bool allowed = being_captured == nullptr || capture_mode == hipStreamCaptureModeRelaxed;
  return allowed ? hipSuccess : spoil_capture(being_captured);
}

hipError_t emulator::finish_every_stream() {
  const std::lock_guard lock(streams().mutex);
  hipError_t outcome = hipSuccess;
  for (hipStream_t stream : streams().all) {
    const hipError_t status = run_steps(std::exchange(stream->pending, {}));
    if (status != hipSuccess) outcome = status;
  }
  return outcome;
}

hipError_t hipDeviceSynchronize() {
  return being_captured ? spoil_capture(being_captured) : emulator::finish_every_stream();
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, hipStreamFlags flags) {
  const std::lock_guard lock(streams().mutex);
  *stream = new EmulatedStream{.blocking = flags != hipStreamNonBlocking};
  streams().all.insert(*stream);
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  const std::lock_guard lock(streams().mutex);
  const hipError_t status = run_steps(stream->pending);
  streams().all.erase(stream);
  delete stream;
  return status;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  if (const hipError_t status = emulator::refuse_in_capture(); status != hipSuccess) return status;
  if (stream == nullptr) return hipSuccess;
  const std::lock_guard lock(streams().mutex);
  return stream->capture ? spoil_capture(stream) : run_steps(std::exchange(stream->pending, {}));
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode) {
  if (stream == nullptr || being_captured)
    return emulator::failure(hipErrorStreamCaptureUnsupported);
  const std::lock_guard lock(streams().mutex);
  stream->capture = EmulatedGraph{};
  being_captured = stream;
  return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  const std::lock_guard lock(streams().mutex);
  std::optional<EmulatedGraph> captured = std::exchange(stream->capture, std::nullopt);
  being_captured = nullptr;
  if (!captured || captured->spoiled) return emulator::failure(hipErrorStreamCaptureUnsupported);
  *graph = new EmulatedGraph(std::move(*captured));
  return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return hipSuccess;
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* runnable, hipGraph_t graph, unsigned) {
  *runnable = new EmulatedGraph(*graph);
  return hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t graph, hipStream_t stream) {
  return emulator::enqueue(stream, [steps = graph->steps] { return run_steps(steps); });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  delete graph;
  return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t graph) {
  return hipGraphDestroy(graph);
}

hipError_t hipEventCreate(hipEvent_t* event) {
  *event = new EmulatedEvent;
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  delete event;
  return hipSuccess;
}

// Its time is the host's, so the stream has to get there now.
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  const hipError_t status = hipStreamSynchronize(stream);
  event->time = std::chrono::steady_clock::now();
  return status;
}

hipError_t hipEventSynchronize(hipEvent_t) {
  return hipSuccess;
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  *milliseconds = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
  return hipSuccess;
}

}  // namespace qkern::gpu
