// The dialect that the compiler checks printf's formats against.
#pragma once

#include <cstdio>

// With MinGW, plain `printf` means Microsoft's old one, which lacks %zu.
#if defined(__MINGW_PRINTF_FORMAT)
#define QKERN_PRINTF __MINGW_PRINTF_FORMAT
#else
#define QKERN_PRINTF printf
#endif
