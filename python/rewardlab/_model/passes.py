"""Runs a model over transcripts, for its logits after the last token of each."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from transformers import DynamicCache

from rewardlab._model.text import Tokens
from rewardlab._model.tree import MicroBatch, Tree, micro_batches

# Each item is some rows of a batch, with their logits.
Logits = Iterator[tuple[list[int], torch.Tensor]]

# How many micro-batches' worth of tokens are remembered from one turn to the next.
REMEMBERED_BATCHES = 16


def separate_passes(model: Any, transcripts: Sequence[Tokens]) -> Logits:
    """Runs each transcript by itself. That suits any model."""
    for row, tokens in enumerate(transcripts):
        ids = torch.tensor([tokens], device=model.device)
        yield [row], model(input_ids=ids, use_cache=False).logits[:, -1]


def tree_passes(model: Any, transcripts: Sequence[Tokens], limit: int) -> Logits:
    """Runs the transcripts as a tree, in micro-batches that each have a graph of their own."""
    tree = Tree()
    paths = [tree.add(tokens) for tokens in transcripts]
    for batch in micro_batches(paths, (), limit):
        logits = _forward(model, tree, batch, None)
        yield batch.rows, logits[[batch.new.index(paths[row][-1]) for row in batch.rows]]


class _Seen(NamedTuple):
    """What the model has made of one token."""

    keys_and_values: torch.Tensor  # layer, key or value, head, feature
    logits: torch.Tensor


class GrowingTree:
    """Runs the turns of a batch of episodes, with fixed weights and no gradients.

    It remembers the tokens of earlier turns, so that a turn costs only the tokens that it adds.
    """

    def __init__(self, model: Any, limit: int) -> None:
        self._model = model
        self._limit = limit
        self._tree = Tree()
        self._seen: dict[int, _Seen] = {}

    def passes(self, transcripts: Sequence[Tokens]) -> Logits:
        paths = [self._tree.add(tokens) for tokens in transcripts]
        for batch in micro_batches(paths, self._seen, self._limit):
            if batch.new:
                self._run(batch)
            yield batch.rows, torch.stack([self._seen[paths[row][-1]].logits for row in batch.rows])
            if len(self._seen) > REMEMBERED_BATCHES * self._limit:
                for node in batch.new:
                    del self._seen[node]

    def _run(self, batch: MicroBatch) -> None:
        cache = DynamicCache()
        if batch.known:
            past = torch.stack([self._seen[node].keys_and_values for node in batch.known], dim=3)
            for layer, (keys, values) in enumerate(past):
                cache.update(keys[None], values[None], layer)
        logits = _forward(self._model, self._tree, batch, cache)
        layers: Any = cache.layers
        first = len(batch.known)
        added = torch.stack(
            [torch.cat([one.keys[:, :, first:], one.values[:, :, first:]]) for one in layers]
        )
        for i, node in enumerate(batch.new):
            self._seen[node] = _Seen(added[:, :, :, i], logits[i])


def _forward(model: Any, tree: Tree, batch: MicroBatch, cache: Any) -> torch.Tensor:
    """Lays the new nodes out as one sequence. Each has its depth as its position, and attends
    to its ancestors alone, so it cannot tell this from a pass over its own transcript."""
    attends = tree.ancestry(batch).to(model.device)
    mask = torch.zeros_like(attends, dtype=model.dtype)
    mask.masked_fill_(~attends, torch.finfo(model.dtype).min)
    output = model(
        input_ids=torch.tensor([[tree.tokens[node] for node in batch.new]], device=model.device),
        position_ids=torch.tensor([[tree.depths[node] for node in batch.new]], device=model.device),
        attention_mask=mask[None, None],
        use_cache=cache is not None,
        **{_name_of_cache(model): cache},
    )
    logits: torch.Tensor = output.logits[0]
    return logits


def _name_of_cache(model: Any) -> str:
    """Transformers has renamed the argument, and a model with its own code may have either."""
    parameters = inspect.signature(model.get_base_model().forward).parameters
    return "cache" if "cache" in parameters else "past_key_values"
