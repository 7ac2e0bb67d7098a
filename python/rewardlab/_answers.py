"""What a command prints: its JSON to read, and its text to show."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import pandas as pd


class _Worded:
    text = ""

    def __repr__(self) -> str:
        return self.text.rstrip()


_W = TypeVar("_W", bound=_Worded)


def worded(answer: _W, text: str) -> _W:
    answer.text = text
    return answer


class Answer(_Worded, dict[str, Any]):
    """A command's JSON, as a dict. It prints as the command's text."""


class Audits(_Worded, list[dict[str, Any]]):
    """The JSON of `rewardlab audit`, with a dict for each condition. It prints as its text."""

    def table(self) -> pd.DataFrame:
        """Returns a row for each condition, with columns such as `verdict` and `forecast.value`."""
        import pandas as pd

        return pd.json_normalize(list(self), max_level=1)
