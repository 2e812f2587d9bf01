# A format that is paired with a dot too narrow for it does not compile.
source tests/packaging/common.sh

pair_with() {
  compile_plainly -fsyntax-only -x c++ - 2>&1 <<END
#include <qkern/format/list.hpp>
#include <qkern/tile/tiers.hpp>
using namespace qkern::detail;
using Strip = portable::PackedStrip<portable::DirectDot<OperandsOf<Q4_0>>, $1>;
END
}

pair_with Q5_0 || fail "a dot that is exact for Q5_0 was refused"
message=$(pair_with Q8_0) && fail "the dot for nibbles was accepted for Q8_0"
[[ $message == *DotFor* ]] || fail "it failed for another reason: $message"
