"""Miners: from a timeline of described events to candidate cases."""
