// Says on standard error what is going on, once nothing else has been printed for a while.
#pragma once

#include <string_view>

namespace qkern::bench {

/// Call it often. A terminal gets one line that is rewritten, and a log a line now and then.
void show_progress(std::string_view activity);

/// Takes that line away, before something else is printed.
void clear_progress();

}  // namespace qkern::bench
