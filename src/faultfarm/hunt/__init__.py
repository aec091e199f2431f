"""An open-ended search for bugs, guided by coverage."""
