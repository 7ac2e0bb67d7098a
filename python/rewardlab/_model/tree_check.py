"""Holds the tree against plain passes, so that it is used only where it gives the same numbers."""

import contextlib
import functools
import random
from collections.abc import Iterator
from typing import Any

import torch

from rewardlab._model.passes import GrowingTree, _forward, separate_passes
from rewardlab._model.text import Tokens
from rewardlab._model.tree import MicroBatch, Tree

# What a model that cannot take the tree's mask, positions or cache may raise.
_REFUSALS = (AttributeError, IndexError, RuntimeError, TypeError, ValueError)


@torch.no_grad()
def can_grow_trees(model: Any) -> bool:
    """Tries a small tree, a turn at a time. Recurrent layers cannot run one, nor can attention that
    counts its own positions, and they either raise an error or let one branch see another."""
    trunk = (10, 11, 12)
    last = (*trunk, 13, 14)

    def beside(sibling: Tokens) -> torch.Tensor:
        growing = GrowingTree(model, limit=64)
        list(growing.passes([trunk]))
        return torch.cat([logits for _, logits in growing.passes([trunk + sibling, last])])[-1]

    try:
        first = beside((20, 21, 22, 23, 24, 25))
        second = beside((30, 31, 32, 33, 34, 35))
    except _REFUSALS:
        return False
    _, alone = next(separate_passes(model, [last]))
    rounding = _rounding(model.dtype, alone)
    is_isolated = torch.equal(first, second) or torch.allclose(first, second, atol=rounding / 8)
    return bool(is_isolated and torch.allclose(first, alone[0], atol=rounding))


@torch.no_grad()
def is_exact(model: Any, depth: int, width: int) -> bool:
    """Tries a transcript of `depth` tokens, with `width` of other branches before its last few.

    A window of attention shows only at such sizes. The rounding of bfloat16 could hide it, so
    this is worked in float32 if the model can be.
    """
    try:
        with _in_float32(model):
            return _agrees(model, depth, width, torch.float32)
    except _REFUSALS:
        pass
    try:
        return model.dtype != torch.float32 and _agrees(model, depth, width, model.dtype)
    except _REFUSALS:
        return False


def _agrees(model: Any, depth: int, width: int, dtype: torch.dtype) -> bool:
    draws = random.Random(0)
    branch = min(8, depth // 2)

    def text(length: int) -> Tokens:
        return tuple(draws.choices(range(10, 100), k=length))

    trunk = text(depth - branch)
    tree = Tree()
    while len(tree.tokens) < len(trunk) + width:
        tree.add(trunk + text(branch))
    last = (*trunk, 9, *text(branch - 1))
    own = tree.add(last)[-branch:]

    whole = MicroBatch(rows=[], known=[], new=list(range(len(tree.tokens))))
    in_tree = _forward(model, tree, whole, None)[own]
    ids = torch.tensor([last], device=model.device)
    alone = model(input_ids=ids, use_cache=False).logits[0, -branch:]
    return bool(torch.allclose(in_tree, alone, atol=_rounding(dtype, alone)))


def _rounding(dtype: torch.dtype, logits: torch.Tensor) -> float:
    return float(max(1e-4, 8 * torch.finfo(dtype).eps) * logits.abs().max().item())


@contextlib.contextmanager
def _in_float32(model: Any) -> Iterator[None]:
    """Widens one layer at a time, while it runs, so that the weights need no more memory."""
    with contextlib.ExitStack() as hooks:
        for layer in _layers(model):
            narrow = [(p, p.data) for p in layer.parameters() if p.dtype == torch.bfloat16]
            widen = functools.partial(_widen, narrow)
            restore = functools.partial(_restore, narrow)
            hooks.enter_context(layer.register_forward_pre_hook(widen, with_kwargs=True))
            hooks.enter_context(layer.register_forward_hook(restore, always_call=True))
        yield


def _layers(module: Any) -> Iterator[Any]:
    for child in module.children():
        if isinstance(child, torch.nn.ModuleList):
            yield from child
        elif list(child.parameters(recurse=False)):
            yield child
        else:
            yield from _layers(child)


Weights = list[tuple[torch.Tensor, torch.Tensor]]


def _widen(narrow: Weights, _: Any, args: Any, kwargs: Any) -> tuple[Any, Any]:
    def wide(value: Any) -> Any:
        return value.float() if getattr(value, "dtype", None) == torch.bfloat16 else value

    for parameter, data in narrow:
        parameter.data = data.float()
    return tuple(map(wide, args)), {name: wide(value) for name, value in kwargs.items()}


def _restore(narrow: Weights, *_: Any) -> None:
    for parameter, data in narrow:
        parameter.data = data
