// Everything that needs a tier's dots.

#include "qkern/tile/groups.inl"
#include "qkern/tile/row_dots.inl"
#include "qkern/tile/scaled_tiles.inl"
#include "qkern/tile/strips.inl"

#include "qkern/tile/exact_tiles.inl"

#include "qkern/tile/dot_kernels.inl"
