"""What a researcher needs with no workspace: cases, video, subtitles, restricted views, models and metrics."""
