"""Characters: faces found, followed through shots, grouped, and matched to cast photos."""
