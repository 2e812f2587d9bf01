// libFuzzer's entry points. The script `fuzz` builds and runs them.
#include <algorithm>

#include "gguf/exercise.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  qkern::test::exercise(std::as_bytes(std::span(data, size)));
  return 0;
}

// Now and then starts again from a sound file, which spares the repository a binary corpus.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  static const std::string sound = qkern::test::varied_file();
  if (seed % 64 == 0 && sound.size() <= most) {
    size = sound.size();
    std::ranges::copy(sound, data);
  }
  return LLVMFuzzerMutate(data, size, most);
}
