"""How much of the user's change a run tested, and where to spend more effort."""
