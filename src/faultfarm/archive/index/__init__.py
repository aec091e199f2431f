"""What the archive says across runs: branches, histories and trends."""
