// Everything that needs only a tier's vectors. A tier with wider vectors includes this; one that
// adds only a dot-product instruction inherits it.

#include "qkern/isa/shared/finish.inl"
#include "qkern/isa/shared/float_tiles.inl"
#include "qkern/isa/shared/norm.inl"
#include "qkern/isa/shared/quantize.inl"
