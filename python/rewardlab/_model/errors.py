"""What the worker can say has gone wrong. Go tells the kinds apart, and shows the text."""


class Failure(Exception):
    """The worker cannot go on with any run."""

    kind = "failure"


class Refusal(Failure):
    """The study, or what is installed, must change before any training."""

    kind = "refusal"


class OutOfMemory(Failure):
    kind = "memory"


class Diverged(Failure):
    """One run's numbers are no longer finite. The other runs can go on."""

    kind = "diverged"


class StaleCheckpoint(Failure):
    """A run no longer does what it did before its checkpoint, and must start again."""

    kind = "stale"
