#pragma once

#include <stdexcept>

namespace qkern::bench {

/// A bad flag or an unusable file: the message goes to stderr and the program exits with 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace qkern::bench
