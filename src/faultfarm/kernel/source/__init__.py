"""From what the user named to one git tree: the content key of everything downstream."""
