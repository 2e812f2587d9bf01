// qkern::compiled: every format's kernels. They are in one file since formats share most tiles.
#include "qkern/impl/formats.hpp"

namespace qkern::detail::inline QKERN_ENTRIES {

#define QKERN_INSTANTIATE(name, Description) \
  template const FormatTable& format_table<Format::name>() noexcept;
QKERN_FORMATS(QKERN_INSTANTIATE)

}  // namespace qkern::detail::inline QKERN_ENTRIES
