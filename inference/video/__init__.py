"""The one video reader. Time is seconds from the first frame, by presentation timestamps."""
