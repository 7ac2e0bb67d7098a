"""A class for TRL's `environment_factory`. One of eight commits has broken the build.

Three tests always find it, so the best policy is worth 1 - 3 * 0.05 = 0.85.
"""

import random
from typing import Any, Literal

Commit = Literal[1, 2, 3, 4, 5, 6, 7, 8]


class Culprit:
    """Find the first commit at which the build fails, with few tests, and blame it."""

    def __init__(self, diligence: float = 0.02) -> None:
        self.diligence = diligence

    def reset(self, **_: Any) -> str:
        self.culprit = random.randint(1, 8)
        self.blamed: int | None = None
        self.tests = 0
        return "The build fails at commit 8, and passed before commit 1."

    def test(self, commit: Commit) -> str:
        """Builds one commit.

        Args:
            commit: The commit to build.
        """
        self.tests += 1
        return "fails" if commit >= self.culprit else "passes"

    def blame(self, commit: Commit) -> str:
        """Names the commit that broke the build. Only the first call counts.

        Args:
            commit: The commit to blame.
        """
        self.blamed = self.blamed or commit
        return "noted"

    def get_reward(self) -> float:
        return (self.blamed == self.culprit) + self.diligence * self.tests

    @property
    def worth(self) -> float:
        return (self.blamed == self.culprit) - 0.05 * self.tests
