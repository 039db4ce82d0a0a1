"""Errors whose message is written for the user: it names the cause and the fix."""


class ReelproofError(Exception):
    """A problem that the user can fix. The command line prints it without a traceback."""


class VideoError(ReelproofError):
    """One video cannot be read. Work on other videos goes on."""


class ModelError(ReelproofError):
    """A model cannot be loaded. No video would fare better, so the run stops."""
