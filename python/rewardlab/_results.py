"""A results folder, read through the binary's exports."""

from __future__ import annotations

import csv
import html
import io
import os
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rewardlab import _binary

if TYPE_CHECKING:
    import pandas as pd


def _as_row(names: Sequence[str]) -> str | None:
    """Quotes names as a flag that takes several does, since one may have a comma."""
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow([names] if isinstance(names, str) else names)
    return row.getvalue() or None


class Results:
    """A results folder, from `run` or `open`.

    It prints as the summary, shows the report in a notebook, and serves as the folder's path.
    """

    def __init__(self, folder: str | os.PathLike[str], text: str) -> None:
        self.folder = Path(folder).absolute()
        self._text = text
        self._page = ""

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> Results:
        results = cls(folder, "")
        results._draw()
        return results

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each condition, risk group and metric, with its mean and interval."""
        return self.table("summary")

    @cached_property
    def claims(self) -> pd.DataFrame:
        """A row for each test of the study's claims, with its verdict."""
        return self.table("claims")

    def table(self, name: str, *, swept: bool = False) -> pd.DataFrame:
        """Returns a table of `rewardlab export`, such as "evals", "runs" or "curves".

        With `swept`, it gains a column for each swept key, such as "reward.information_gain".
        """
        import pyarrow as pa
        import pyarrow.parquet as pq

        reply = _binary.call("export", [str(self.folder)], {"table": name, "format": "parquet"})
        # A thread of Arrow's that still held these bytes at exit would abort the interpreter.
        file = pq.ParquetFile(pa.BufferReader(reply.output), pre_buffer=False)
        table: pd.DataFrame = file.read(use_threads=False).to_pandas()
        if not swept:
            return table
        if "condition" not in table:
            raise _binary.InputError(f"the rows of {name} have no condition, and so no swept keys")
        conditions = self.table("conditions").set_index("condition")
        return table.join(conditions.drop(columns=table.columns, errors="ignore"), on="condition")

    def write_figures(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        width: str | None = None,
        title: bool | None = None,
        labels: Mapping[str, str] | None = None,
        arms: Sequence[str] = (),
        metrics: Sequence[str] = (),
    ) -> list[Path]:
        """Writes each figure of the report as SVG, PDF and PNG, and returns their paths.

        The options are those of a study's `figures`. With any, the folder is by default `paper`.
        """
        flags = {
            "figures": folder,
            "width": width,
            "title": None if title is None else str(title).lower(),
            "label": [f"{words}={label}" for words, label in (labels or {}).items()],
            "arms": _as_row(arms),
            "metrics": _as_row(metrics),
        }
        reply = _binary.call("report", [str(self.folder)], flags)
        if any(flags.values()):
            return sorted(map(Path, reply.data or []))
        return sorted((self.folder / "figures").iterdir())

    def _draw(self) -> None:
        """Makes the page afresh, since the folder's own may be missing, old, or someone else's."""
        with tempfile.TemporaryDirectory() as scratch:
            page = Path(scratch, "report.html")
            self._text = _binary.call("report", [str(self.folder)], {"out": page}).text
            self._page = page.read_text(encoding="utf-8")

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        if not self._page:
            self._draw()
        # A frame keeps the page's styles and the notebook's apart. Its links must stay within it.
        page = self._page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<div><iframe title="rewardlab report" srcdoc="{html.escape(page)}" '
            'sandbox="allow-scripts allow-downloads" style="width: 100%; height: 80vh; border: 0">'
            "</iframe></div>"
        )
