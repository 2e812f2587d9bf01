// Runs the baseline part or, given any argument, the part that was compiled with -mavx2.
#include <cstdlib>

bool baseline_part();
bool avx2_part();

int main(int argc, char**) {
  return (argc > 1 ? avx2_part() : baseline_part()) ? EXIT_SUCCESS : EXIT_FAILURE;
}
