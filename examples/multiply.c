/* Multiplies a row of ones by a tensor of a GGUF file, or without one by a matrix of halves.
 *   cc -std=c99 multiply.c $(pkg-config --cflags --libs qkern) && ./a.out [FILE.gguf TENSOR] */
#include <qkern/qkern.h>
#include <stdio.h>
#include <stdlib.h>

static void check(qkern_status status) {
  if (status == QKERN_OK) return;
  fprintf(stderr, "%s\n", qkern_last_error());
  exit(EXIT_FAILURE);
}

static float* filled(size_t count, float value) {
  float* values = malloc(count * sizeof(float));
  if (values == NULL) abort();
  for (size_t i = 0; i < count; ++i) values[i] = value;
  return values;
}

int main(int argc, char** argv) {
  qkern_weights* weights;
  if (argc == 3) {
    qkern_gguf* file;
    check(qkern_gguf_open(argv[1], &file));
    check(qkern_gguf_weights(file, argv[2], 0, NULL, &weights));
    qkern_gguf_close(file);
  } else {
    float* halves = filled(256 * 1024, 0.5f);
    check(qkern_weights_from_f32("q4_0", halves, 256 * 1024, 256, 1024, NULL, &weights));
    free(halves);
  }

  const size_t rows = qkern_weights_rows(weights), cols = qkern_weights_cols(weights);
  float *a = filled(cols, 1), *out = filled(rows, 0);
  const qkern_options options = {.activations = QKERN_ACTIVATIONS_INT8};
  check(qkern_matmul(weights, a, cols, 1, out, rows, NULL, &options));
  printf("%s, %zu by %zu: %.1f\n", qkern_weights_format(weights), rows, cols, out[0]);

  free(out);
  free(a);
  qkern_weights_free(weights);
  return EXIT_SUCCESS;
}
