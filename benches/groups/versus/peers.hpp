// The libraries that offer lanes.
#pragma once

#include <string>
#include <vector>

#include "race/lane.hpp"

namespace qkern::bench::versus {

/// A library that qkern-bench knows, whether or not it is there.
struct Peer {
  std::string name;
  std::string remedy;  ///< How to get it.
  std::vector<Lane> lanes;
  std::string absence{};  ///< Why it is not there; empty if it is.
  std::string description{};

  /// Gives each lane its kernel, if the library has one of that name.
  void connect(const Plugin& plugin);
};

/// qkern itself. Rivals are measured against the first of a subject's lanes, and then the others.
Peer our_library();

/// Starts those that are there, holding each to qkern's instruction set where it can.
std::vector<Peer> load_peers();

// These two need the newer C++ runtime that comes with them, so they are linked and not loaded.
// Each is defined only if CMake found the library.
Plugin start_onednn();
Plugin start_onnxruntime();

}  // namespace qkern::bench::versus
