"""From a source tree to a kernel and its selftests."""
