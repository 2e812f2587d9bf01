/* qkern for C99, over libqkern. docs/c.md is the manual.
 *
 * A count is a buffer's length in elements, which is checked. A function that fails has
 * written nothing. Handles never change, so threads may share them. */
#ifndef QKERN_QKERN_H
#define QKERN_QKERN_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(QKERN_BUILDING_C_LIBRARY)
#define QKERN_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define QKERN_API __attribute__((visibility("default")))
#else
#define QKERN_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using) */

typedef enum qkern_status {
  QKERN_OK = 0,
  QKERN_INVALID_ARGUMENT = 1,
  QKERN_BAD_FILE = 2,
  QKERN_NOT_FOUND = 3, /* a file has no such tensor or key */
  QKERN_OUT_OF_MEMORY = 4,
  QKERN_OTHER_ERROR = 5
} qkern_status;

/* Why this thread's last failed call failed, in UTF-8. It lasts until the next one. */
QKERN_API const char* qkern_last_error(void);
QKERN_API const char* qkern_version(void);
/* The most threads that a call takes when it is left to choose. */
QKERN_API int qkern_max_threads(void);

enum qkern_activations {
  QKERN_ACTIVATIONS_F32 = 0,
  QKERN_ACTIVATIONS_INT8 = 1,
  QKERN_ACTIVATIONS_INT8_ROW = 2,
  QKERN_ACTIVATIONS_BF16 = 3
};

/* NULL, or all zeros, means the defaults. */
typedef struct qkern_options {
  int threads;     /* 0: chosen from the size of the work */
  int activations; /* one of qkern_activations */
  /* With a count over 1, the call runs on this thread and writes only its share of the outputs. */
  int share_index, share_count;
} qkern_options;

/* ---- Formats, which go by names such as "q4_k", in any letter case ---- */

/* NULL past the last. */
QKERN_API const char* qkern_format_name(size_t index);
/* What `cols` must be a multiple of. */
QKERN_API qkern_status qkern_block_depth(const char* format, size_t* depth);
/* The size of a matrix in a GGUF file, and once packed. */
QKERN_API qkern_status qkern_file_bytes(const char* format, size_t rows, size_t cols,
                                        size_t* bytes);
QKERN_API qkern_status qkern_packed_bytes(const char* format, size_t rows, size_t cols,
                                          size_t* bytes);

/* ---- Weights: `rows` outputs by `cols` inputs ---- */

typedef struct qkern_weights qkern_weights;

QKERN_API qkern_status qkern_weights_from_f32(const char* format, const float* values, size_t count,
                                              size_t rows, size_t cols,
                                              const qkern_options* options,
                                              qkern_weights** weights);
QKERN_API qkern_status qkern_weights_from_bytes(const char* format, const void* file,
                                                size_t file_bytes, size_t rows, size_t cols,
                                                const qkern_options* options,
                                                qkern_weights** weights);
/* These three borrow `memory`, which is aligned on 64 bytes, or `whole`. */
QKERN_API qkern_status qkern_weights_pack_into(const char* format, const void* file,
                                               size_t file_bytes, size_t rows, size_t cols,
                                               void* memory, size_t memory_bytes,
                                               const qkern_options* options,
                                               qkern_weights** weights);
QKERN_API qkern_status qkern_weights_view(const char* format, const void* memory,
                                          size_t memory_bytes, size_t rows, size_t cols,
                                          qkern_weights** weights);
QKERN_API qkern_status qkern_weights_slice(const qkern_weights* whole, size_t first_row,
                                           size_t rows, qkern_weights** weights);
/* Like every `free` and `close` here, it takes NULL. */
QKERN_API void qkern_weights_free(qkern_weights* weights);

/* NULL or 0 for NULL. */
QKERN_API const char* qkern_weights_format(const qkern_weights* weights);
QKERN_API size_t qkern_weights_rows(const qkern_weights* weights);
QKERN_API size_t qkern_weights_cols(const qkern_weights* weights);
QKERN_API qkern_status qkern_weights_dequantize_row(const qkern_weights* weights, size_t row,
                                                    float* out, size_t out_count);
QKERN_API qkern_status qkern_weights_to_bytes(const qkern_weights* weights, void* out,
                                              size_t out_bytes);

/* ---- Products ---- */

/* What a product does besides multiplying. NULL, or all zeros, means nothing. */
typedef struct qkern_product {
  const float* scale; /* of the product, or NULL for 1 */
  int accumulate;     /* add to what `out` holds */
  const float* bias;  /* one a weight row, or none */
  size_t bias_count;
  size_t a_stride, out_stride; /* between rows; 0 if they follow one another */
} qkern_product;

/* out[m, rows] (+)= scale * a[m, cols] * weights^T + bias */
QKERN_API qkern_status qkern_matmul(const qkern_weights* weights, const float* a, size_t a_count,
                                    size_t m, float* out, size_t out_count,
                                    const qkern_product* product, const qkern_options* options);

/* Matrices of one format and shape, which it borrows. */
typedef struct qkern_experts qkern_experts;
QKERN_API qkern_status qkern_experts_create(qkern_weights* const* matrices, size_t count,
                                            qkern_experts** experts);
QKERN_API void qkern_experts_free(qkern_experts* experts);

typedef struct qkern_routing {
  const int32_t* choices; /* [m, used]; one may repeat, and -1 gives a row of zeros */
  size_t choice_count;
  size_t used;
  int row_per_choice;             /* a is [m, used, cols]; else [m, cols] */
  size_t choice_stride, a_stride; /* between tokens' choices and a's rows, or 0 */
} qkern_routing;

/* out[m, used, rows] */
QKERN_API qkern_status qkern_matmul_experts(const qkern_experts* experts,
                                            const qkern_routing* routing, const float* a,
                                            size_t a_count, size_t m, float* out, size_t out_count,
                                            const qkern_options* options);

/* ---- Norms of x[rows, cols], with gamma[cols] and beta[cols]. `out` may be `x` ---- */

QKERN_API qkern_status qkern_rms_norm(const float* x, size_t rows, size_t cols, const float* gamma,
                                      float eps, float* out, const qkern_options* options);
QKERN_API qkern_status qkern_layer_norm(const float* x, size_t rows, size_t cols,
                                        const float* gamma, const float* beta, float eps,
                                        float* out, const qkern_options* options);

/* ---- GGUF files. What they give lasts until they are closed, and weights for longer ---- */

typedef struct qkern_gguf qkern_gguf;

typedef struct qkern_tensor {
  const char* name;
  const char* type_name; /* as GGUF spells it, such as "Q4_K" */
  const char* format;    /* NULL for a type that qkern lacks */
  size_t rows, cols;
  size_t matrices; /* more than 1 for experts */
  const void* bytes;
  size_t byte_count;
} qkern_tensor;

/* `path` is UTF-8 on Windows, and may be any shard of a split model. */
QKERN_API qkern_status qkern_gguf_open(const char* path, qkern_gguf** file);
QKERN_API void qkern_gguf_close(qkern_gguf* file);
/* NULL past the last. */
QKERN_API const qkern_tensor* qkern_gguf_tensor_at(const qkern_gguf* file, size_t index);
QKERN_API qkern_status qkern_gguf_tensor(const qkern_gguf* file, const char* name,
                                         const qkern_tensor** tensor);
/* `matrix` is 0, or the number of an expert. */
QKERN_API qkern_status qkern_gguf_weights(const qkern_gguf* file, const char* name, size_t matrix,
                                          const qkern_options* options, qkern_weights** weights);
QKERN_API qkern_status qkern_gguf_integer(const qkern_gguf* file, const char* key, int64_t* value);
QKERN_API qkern_status qkern_gguf_number(const qkern_gguf* file, const char* key, double* value);
/* No zero byte follows the text. */
QKERN_API qkern_status qkern_gguf_text(const qkern_gguf* file, const char* key, const char** text,
                                       size_t* length);

/* NOLINTEND(modernize-use-using) */

#ifdef __cplusplus
}
#endif

#endif
