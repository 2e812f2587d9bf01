/* A complete plug-in: a plain Q8_0 product.
 *
 *   cc -O2 -shared -fPIC -IPREFIX/include q8_0_kernel.c -o mine.so
 *   qkern-bench --kernel=mine.so --shapes=1x1024x1024
 */
#include <qkern/plugin.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { kDepth = 32 };

typedef struct {
  uint16_t scale; /* an f16 */
  int8_t values[kDepth];
} Block;

static float from_f16(uint16_t half) {
  const uint32_t bits = (uint32_t)(half & 0x8000) << 16 | (uint32_t)(half & 0x7FFF) << 13;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value * 0x1p112f; /* from f32's exponent bias to f16's */
}

/* A faster kernel would repack the weights here, outside the timing. */
static void* prepare(const qkern_problem* problem) {
  if (strcmp(problem->format, "q8_0") != 0 || problem->threads != 1) return NULL;
  qkern_problem* state = malloc(sizeof *state);
  if (state != NULL) *state = *problem;
  return state;
}

static void run(void* state, const float* a, float* out) {
  const qkern_problem* p = state;
  for (size_t i = 0; i < p->m; ++i) {
    const Block* block = p->weights;
    for (size_t j = 0; j < p->n; ++j) {
      float total = 0;
      for (const float* x = a + i * p->k; x < a + (i + 1) * p->k; x += kDepth, ++block) {
        float sum = 0;
        for (int d = 0; d < kDepth; ++d) sum += x[d] * block->values[d];
        total += sum * from_f16(block->scale);
      }
      out[i * p->n + j] = total;
    }
  }
}

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  static const qkern_kernel kernels[] = {{"example", prepare, run, free}};
  *count = sizeof kernels / sizeof kernels[0];
  return kernels;
}
