"""Subtitles: reading them, finding a video's own, and cutting a scene's."""
