"""Releases: writing, checking and publishing them."""
