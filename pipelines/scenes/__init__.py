"""Scenes: parts of a film, 2 to 10 minutes long, that hold one piece of its story."""
