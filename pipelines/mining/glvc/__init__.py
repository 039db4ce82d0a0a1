"""GLVC questions: on one scene, with a reason and timed clues."""
