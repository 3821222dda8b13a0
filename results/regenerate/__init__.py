"""Regenerates the studies. `scripts/studies` runs it."""
