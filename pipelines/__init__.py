"""The stages from video to probed candidates, as plain typed functions."""
