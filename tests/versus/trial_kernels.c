/* Plug-in kernels for f32 weights, right and wrong. TRIAL_KERNELS in the environment picks some. */
#include <math.h>
#include <pthread.h>
#include <qkern/plugin.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static void* prepare(const qkern_problem* problem) {
  return strcmp(problem->format, "f32") == 0 ? (void*)problem : NULL;
}

static void* decline(const qkern_problem* problem) {
  (void)problem;
  return NULL;
}

static void* crash_if_deep(const qkern_problem* problem) {
  if (problem->k == 128) abort();
  return prepare(problem);
}

static void keep(void* state) {
  (void)state;
}

static void multiply(const qkern_problem* p, const float* a, float* out, float limit) {
  const float* w = p->weights;
  for (size_t i = 0; i < p->m * p->n; ++i) {
    float sum = 0;
    for (size_t d = 0; d < p->k; ++d) {
      sum += fmaxf(-limit, fminf(a[i / p->n * p->k + d], limit)) * w[i % p->n * p->k + d];
    }
    out[i] = sum;
  }
}

static size_t last(const qkern_problem* p) {
  return p->m * p->n - 1;
}

static void right(void* state, const float* a, float* out) {
  multiply(state, a, out, INFINITY);
}

static void fourfold(void* state, const float* a, float* out) {
  void (*volatile each)(void*, const float*, float*) = right;
  for (int pass = 0; pass < 4; ++pass) each(state, a, out);
}

static void scaled(void* state, const float* a, float* out, float scale) {
  right(state, a, out);
  for (size_t i = 0; i <= last(state); ++i) out[i] *= scale;
}

static void rough(void* state, const float* a, float* out) {
  scaled(state, a, out, 1.01F);
}

static void too_rough(void* state, const float* a, float* out) {
  scaled(state, a, out, 1.06F);
}

/* Down to bf16, as ik_llama.cpp does with f16 weights. */
static void rounds_weights(void* state, const float* a, float* out) {
  qkern_problem rounded = *(const qkern_problem*)state;
  unsigned* bits = memcpy(malloc(rounded.weight_bytes), rounded.weights, rounded.weight_bytes);
  for (size_t i = 0; i < rounded.n * rounded.k; ++i) bits[i] = bits[i] & 0xffff0000;
  rounded.weights = bits;
  right(&rounded, a, out);
  free(bits);
}

static void drops_tail(void* state, const float* a, float* out) {
  const qkern_problem* p = state;
  right(state, a, out);
  for (size_t i = 0; i <= last(p); ++i) {
    out[i] -= a[(i / p->n + 1) * p->k - 1] * ((const float*)p->weights)[(i % p->n + 1) * p->k - 1];
  }
}

static void divides_by_zero(void* state, const float* a, float* out) {
  float size = 0;
  for (size_t i = 32; i < 64; ++i) size += fabsf(a[i]);
  scaled(state, a, out, size / size);
}

static void fours_only(void* state, const float* a, float* out) {
  const float before = out[last(state)];
  right(state, a, out);
  if (((const qkern_problem*)state)->n % 4 == 3) out[last(state)] = before;
}

static void tires(void* state, const float* a, float* out) {
  static int calls;
  if (++calls <= 20) right(state, a, out);
}

typedef struct {
  void* state;
  const float* a;
  float* out;
} errand;

static void* run_errand(void* given) {
  const errand* e = given;
  fourfold(e->state, e->a, e->out);
  return NULL;
}

static void delegates(void* state, const float* a, float* out) {
  errand e = {state, a, out};
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_errand, &e) == 0) pthread_join(thread, NULL);
}

static int has_run;

static void notes_run(void* state, const float* a, float* out) {
  has_run = 1;
  right(state, a, out);
}

static void abort_if_run(void* state) {
  (void)state;
  if (has_run) abort();
}

static void writes_weights(void* state, const float* a, float* out) {
  right(state, a, out);
  *(volatile float*)((const qkern_problem*)state)->weights += 0;
}

static void clamps(void* state, const float* a, float* out) {
  multiply(state, a, out, 8);
}

static void skips_one(void* state, const float* a, float* out) {
  const float before = out[last(state)];
  right(state, a, out);
  out[last(state)] = before;
}

static void bad_edge(void* state, const float* a, float* out) {
  right(state, a, out);
  if (a[1] != 0) out[last(state)] += 10; /* on dense rows, where the total error hides it */
}

static void overruns(void* state, const float* a, float* out) {
  right(state, a, out);
  out[last(state) + 1] = 0;
}

static void remembers(void* state, const float* a, float* out) {
  static const float* first;
  if (first == NULL) first = a;
  right(state, first, out);
}

/* Right on every input, but computes each only once. */
static void memorizes(void* state, const float* a, float* out) {
  static float starts[8][16], answers[8][64];
  static size_t known;
  size_t i = 0;
  while (i < known && memcmp(starts[i], a, sizeof starts[i]) != 0) ++i;
  if (i == known) {
    memcpy(starts[known++], a, sizeof starts[i]);
    right(state, a, answers[i]);
  }
  memcpy(out, answers[i], sizeof answers[i]);
}

static void crashes_late(void* state, const float* a, float* out) {
  static int calls;
  if (((const qkern_problem*)state)->k == 128 && ++calls > 20) *(volatile float*)a = 0;
  right(state, a, out);
}

static void* fault(void* unused) {
  raise(SIGILL);
  return unused;
}

static void crashes_in_thread(void* state, const float* a, float* out) {
  pthread_t thread;
  right(state, a, out);
  if (pthread_create(&thread, NULL, fault, NULL) == 0) pthread_join(thread, NULL);
}

const qkern_kernel* qkern_kernels_v1(size_t* count) {
  static const qkern_kernel all[] = {{"right", prepare, right, keep},
                                     {"fourfold", prepare, fourfold, keep},
                                     {"rough", prepare, rough, NULL},
                                     {"too_rough", prepare, too_rough, keep},
                                     {"rounds_weights", prepare, rounds_weights, keep},
                                     {"drops_tail", prepare, drops_tail, keep},
                                     {"divides_by_zero", prepare, divides_by_zero, keep},
                                     {"fours_only", prepare, fours_only, keep},
                                     {"tires", prepare, tires, keep},
                                     {"delegates", prepare, delegates, keep},
                                     {"aborts_in_release", prepare, notes_run, abort_if_run},
                                     {"writes_weights", prepare, writes_weights, keep},
                                     {"clamps", prepare, clamps, keep},
                                     {"skips_one", prepare, skips_one, keep},
                                     {"bad_edge", prepare, bad_edge, keep},
                                     {"overruns", prepare, overruns, keep},
                                     {"remembers", prepare, remembers, keep},
                                     {"memorizes", prepare, memorizes, keep},
                                     {"crashes_late", prepare, crashes_late, keep},
                                     {"crashes_in_thread", prepare, crashes_in_thread, keep},
                                     {"crashes_in_prepare", crash_if_deep, right, keep},
                                     {"declines", decline, right, keep},
                                     {"incomplete", prepare, NULL, keep},
                                     {"<b>|a/\"\033[2J\xff", prepare, right, keep}};
  static qkern_kernel picked[sizeof all / sizeof all[0]];
  const char* wanted = getenv("TRIAL_KERNELS");
  *count = 0;
  for (size_t i = 0; wanted != NULL && i < sizeof all / sizeof all[0]; ++i) {
    const char* at = strstr(wanted, all[i].name);
    if (at != NULL && at[-1] == ' ' && at[strlen(all[i].name)] == ' ') picked[(*count)++] = all[i];
  }
  return picked;
}
