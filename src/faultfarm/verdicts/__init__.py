"""From what a guest said to an outcome for every planned case."""
