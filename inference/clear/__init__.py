"""CLEAR: steering a model's answer away from what the question alone, or the most salient clips alone, suggest."""
