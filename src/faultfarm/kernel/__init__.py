"""From a source tree and patches to a built kernel."""
