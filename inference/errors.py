"""Errors whose message is written for the user: it names the cause and the fix."""


class ReelproofError(Exception):
    """A problem that the user can fix. The command line prints it without a traceback."""


class VideoError(ReelproofError):
    """One video cannot be read. Work on other videos goes on."""


class ModelError(ReelproofError):
    """A model cannot be loaded, reached or paid for. No video would fare better, so the run stops."""


class TooLong(ReelproofError):
    """A prompt does not fit in a model's context."""


class AwaitingBatch(Exception):
    """A reply will come from a provider's batch. The work is to be started again once that is done."""


class OverBudget(ModelError):
    """The next call could take spending past the budget."""
