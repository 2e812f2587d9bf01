/* What a shared library exports so that `qkern-bench --kernel` can check and race its kernels.
 * C99, with nothing to link. docs/plugins.md is the manual. */
#ifndef QKERN_PLUGIN_H
#define QKERN_PLUGIN_H

#include <stddef.h>

#if defined(__GNUC__)
#define QKERN_PLUGIN_EXPORT __attribute__((visibility("default")))
#else
#define QKERN_PLUGIN_EXPORT
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using) */

/* Fields are only ever added at the end. */
typedef struct qkern_problem {
  const char* format;  /* as qkern::format_name spells it, such as "q4_k" */
  const void* weights; /* n rows of k values in that format; read-only, valid until release */
  size_t weight_bytes, m, n, k;
  int threads; /* the most that `run` may use */
} qkern_problem;

/* Many states of one kernel can be alive at once. Every call comes from the same thread. */
typedef struct qkern_kernel {
  const char* name;
  /* Not timed. Returns the state for `run`, or NULL to decline the problem. */
  void* (*prepare)(const qkern_problem*);
  /* out[m, n] = a[m, k] * W^T, both row-major and aligned on 64 bytes. 128 bytes past the end of
   * `a` may be read. */
  void (*run)(void* state, const float* a, float* out);
  void (*release)(void* state);
} qkern_kernel;

/* The one export that is required. The array lasts as long as the library. */
QKERN_PLUGIN_EXPORT const qkern_kernel* qkern_kernels_v1(size_t* count);

/* Any field may be NULL. */
typedef struct qkern_about {
  const char* version;
  /* Those of AVX2, AVX_VNNI, AVX512, AVX512_VNNI, AVX512_BF16, AMX_INT8, DOTPROD and MATMUL_INT8
   * that the library was built for, separated by spaces. */
  const char* instructions;
  /* Whether the kernel at this index would take the problem, whose `weights` is NULL. It spares a
   * trial `prepare` for each row. */
  int (*accepts)(size_t kernel, const qkern_problem*);
} qkern_about;

/* Optional. */
QKERN_PLUGIN_EXPORT const qkern_about* qkern_about_v1(void);

/* NOLINTEND(modernize-use-using) */

#ifdef __cplusplus
}
#endif

#endif
