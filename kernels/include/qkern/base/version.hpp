// Raise it with every release: it is part of each symbol. CMake and pip read it from here.
#pragma once

#define QKERN_VERSION_MAJOR 0
#define QKERN_VERSION_MINOR 2
#define QKERN_VERSION_PATCH 0
