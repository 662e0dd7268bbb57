"""Explicit state, the loops that change it, and the one driver that runs them."""
