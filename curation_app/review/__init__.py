"""Blind, staged review: the rule, the queue, and the page that serves them."""
