"""Showing results: in the terminal, as results.json, and as pages."""
