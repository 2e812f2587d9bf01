// Shows which threads really work on a buffer, whatever the scheduler does.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace qkern::test {

/// Calls `use` with `count` zeros that nobody can touch until two threads have tried to, or ten
/// seconds have passed. Returns whether two did.
bool two_threads_touch(std::size_t count, const std::function<void(std::span<float>)>& use);

}  // namespace qkern::test
