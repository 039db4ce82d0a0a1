"""Describing events, and keeping only what can be checked."""
