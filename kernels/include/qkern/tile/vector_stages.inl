// Everything that needs only a tier's vectors. A tier that adds only an instruction inherits it.

#include "qkern/tile/codes.inl"
#include "qkern/tile/decode.inl"
#include "qkern/tile/finish.inl"
#include "qkern/tile/float_tiles.inl"
#include "qkern/tile/norm.inl"
#include "qkern/tile/quantize.inl"

#include "qkern/tile/float_kernels.inl"
