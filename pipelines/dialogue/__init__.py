"""A film's dialogue at the right times: its subtitles checked against the speech, or else a transcript."""
