"""The transcripts of a batch as a tree of tokens, in which a shared prefix stands once.

The tree is laid out as one sequence, in which each token attends only to its ancestors.
"""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import torch

from rewardlab._model.text import Tokens


class MicroBatch(NamedTuple):
    """Some transcripts, and the nodes that they pass through. A node follows its ancestors."""

    rows: list[int]
    known: list[int]  # the nodes whose keys and values are at hand
    new: list[int]


class Tree:
    """A node is one token in one context, and is known by its number."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.depths: list[int] = []
        self._parents: list[int] = []
        self._children: dict[tuple[int, int], int] = {}

    def add(self, transcript: Tokens) -> list[int]:
        """Returns the transcript's path: the node of each of its tokens."""
        path = []
        parent = -1
        for depth, token in enumerate(transcript):
            node = self._children.setdefault((parent, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.depths.append(depth)
                self._parents.append(parent)
            path.append(node)
            parent = node
        return path

    def ancestry(self, batch: MicroBatch) -> torch.Tensor:
        """Says which of the known and new nodes each new one attends to: its own path."""
        nodes = batch.known + batch.new
        place = {node: i for i, node in enumerate(nodes)}
        attends = torch.eye(len(nodes), dtype=torch.bool)
        for i, node in enumerate(nodes):
            if self.depths[node] > 0:
                attends[i] |= attends[place[self._parents[node]]]
        return attends[len(batch.known) :]


def micro_batches(
    paths: Sequence[list[int]], known: Container[int], limit: int
) -> Iterator[MicroBatch]:
    """Cuts the paths into batches of at most `limit` new nodes, but never cuts a path.

    Sorted paths stand next to those that they share most with. Between two batches, the caller
    may add to `known`.
    """
    rows: list[int] = []
    old: set[int] = set()
    new: set[int] = set()
    for row in sorted(range(len(paths)), key=paths.__getitem__):
        path = paths[row]
        added = sum(node not in known and node not in new for node in path)
        if rows and added and len(new) + added > limit:
            yield MicroBatch(rows, sorted(old), sorted(new))
            rows, old, new = [], set(), set()
        rows.append(row)
        old.update(node for node in path if node in known)
        new.update(node for node in path if node not in known)
    if rows:
        yield MicroBatch(rows, sorted(old), sorted(new))
