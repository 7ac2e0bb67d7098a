"""The global random generators, of which each episode must have its own."""

from __future__ import annotations

import contextlib
import functools
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any


class Generator:
    """That of the module `random`."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def seed(self, seed: int) -> None:
        self.module.seed(seed)

    def begin(self, seed: int, place: int) -> None:
        """Seeds it for the episode at a place in the batch."""
        self.seed(seed)

    def leave(self) -> Any:
        """Returns what it can be resumed from."""
        return self.module.getstate()

    def resume(self, left: Any) -> None:
        self.module.setstate(left)

    def tripwire(self) -> Callable[[], bool]:
        """Returns a test of whether anything else has drawn from it since, or seeded it."""
        twin = random.Random()
        twin.setstate(self.leave())
        return lambda: bool(self.module.random() != twin.random())


class NumPy(Generator):
    """Copying its state takes longer than most steps, so each place has a bit generator of its own."""

    def __init__(self, module: Any) -> None:
        super().__init__(module.random)
        self.by_place: dict[int, Any] = {}

    def begin(self, seed: int, place: int) -> None:
        if place not in self.by_place:
            self.by_place[place] = self.module.MT19937(0)
        self.resume(self.by_place[place])
        self.seed(seed)

    def leave(self) -> Any:
        return self.module.get_bit_generator()

    def resume(self, left: Any) -> None:
        self.module.set_bit_generator(left)

    def tripwire(self) -> Callable[[], bool]:
        twin = self.module.RandomState(0)
        self.resume(self.module.MT19937(0))
        self.module.set_state(twin.get_state())
        return lambda: bool(self.module.random_sample() != twin.random_sample())


class Torch(Generator):
    def seed(self, seed: int) -> None:
        self.module.manual_seed(seed)

    def begin(self, seed: int, place: int) -> None:
        self.module.default_generator.manual_seed(seed)

    def leave(self) -> Any:
        return self.module.get_rng_state()

    def resume(self, left: Any) -> None:
        self.module.set_rng_state(left)

    def tripwire(self) -> Callable[[], bool]:
        twin = self.module.Generator()
        twin.set_state(self.leave())
        draw = functools.partial(self.module.rand, 2, dtype=self.module.float64, device="cpu")
        return lambda: not draw().equal(draw(generator=twin))


KINDS = {"random": Generator, "numpy": NumPy, "torch": Torch}


@functools.cache
def generator_of(name: str) -> Generator:
    return KINDS[name](sys.modules[name])


def loaded() -> list[Generator]:
    """Returns those that TRL's trainer seeds, as far as they have been imported."""
    return [generator_of(name) for name in KINDS if name in sys.modules]


def seed_all(seed: int) -> None:
    for generator in loaded():
        generator.seed(seed)


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds them all for something that is no episode, and then puts them back as they were."""
    left = [(generator, generator.leave()) for generator in loaded()]
    for generator, _ in left:
        generator.begin(seed, place=0)
    yield
    for generator, state in left:
        generator.resume(state)


class Watch:
    """Finds the generators that an environment draws from, and when.

    One that any call has touched is seeded for each reset. One that a step has touched is also
    carried from step to step, which takes longer than many steps do.
    """

    def __init__(self) -> None:
        self.seeded: list[Generator] = []
        self.carried: list[Generator] = []
        self.overlook_changes()

    def overlook_changes(self) -> None:
        self.tripwires = {one: one.tripwire() for one in loaded() if one not in self.carried}

    def touched(self, known: list[Generator]) -> list[Generator]:
        """Returns any others that have been touched, or imported, since it last looked."""
        others = [one for one in loaded() if one not in known]
        return [one for one in others if one not in self.tripwires or self.tripwires[one]()]

    def finds_more_in_resets(self) -> bool:
        touched = self.touched(self.seeded)
        self.seeded += touched
        self.tripwires |= {one: one.tripwire() for one in self.seeded if one not in self.carried}
        return bool(touched)

    def finds_more_in_steps(self) -> bool:
        touched = self.touched(self.carried)
        self.carried += touched
        self.seeded += [one for one in touched if one not in self.seeded]
        return bool(touched)
