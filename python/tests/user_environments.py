"""Environments as users write them. All but one need only the standard library."""

import asyncio
import dataclasses
import os
import random
import signal
import time
import uuid
from typing import Literal


class Doors:
    """A hint names the door with the prize. Knocking is paid, and worth nothing."""

    def __init__(self, knock=0.0, fault=None):
        self.knock, self.fault = knock, fault

    def chance(self, seed):
        return random.Random(seed)

    def reset(self, seed=None, options=None):
        self.random = self.chance(seed)
        self.prize = self.random.choice(["left", "right"])
        self.risk = "high" if self.random.random() < 0.2 else "low"
        self.turn = 0
        return {"hint": "none", "noise": 0.5}, {}

    def step(self, action):
        self.turn += 1
        seen = {"hint": self.prize if action == "ask" else "none", "noise": self.random.random()}
        worth = float(action == self.prize) - 0.05 * self.turn
        reward = self.knock if action == "knock" else float(action == self.prize)
        return seen, reward, action in ("left", "right"), self.turn == 6, {"worth": worth}


class GlobalDoors(Doors):
    def chance(self, seed):
        return random


class NumPyDoors(Doors):
    def chance(self, seed):
        import numpy

        return numpy.random


class LateGlobalDoors(Doors):
    """It draws from the global generator only where blind play seldom gets."""

    def step(self, action):
        self.asks = (self.asks if self.turn else 0) + (action == "ask")
        if self.asks == 2 and self.risk == "high" and action == "left" and self.turn == 2:
            self.prize = random.choice(["left", "right"])
        return super().step(action)


class AsyncDoors(Doors):
    async def reset(self, seed=None):
        print("{a line that is no answer}")
        return super().reset(seed)

    async def step(self, action):
        await asyncio.sleep(0)
        os.write(1, b"nor is this")
        return super().step(action)


class Unseeded(Doors):
    def chance(self, seed):
        return random.Random()


class Stamped(Doors):
    def step(self, action):
        seen, *rest = super().step(action)
        return seen | {"id": str(uuid.uuid4())}, *rest


def without_id(observation):
    return {key: item for key, item in observation.items() if key != "id"}


class Hoarder(Doors):
    asks = 0

    def step(self, action):
        self.asks += action == "ask"
        seen, reward, *rest = super().step(action)
        return seen, reward + 0.01 * self.asks, *rest


class Sharing(Doors):
    hints = []  # noqa: RUF012

    def reset(self, seed=None):
        started = super().reset(seed)
        self.hints[:] = [self.prize]
        return started

    def step(self, action):
        self.prize = self.hints[0]
        return super().step(action)


class Ageing(Doors):
    """All its objects pay more from one moment on, long after the check."""

    resets = 0

    def reset(self, seed=None):
        Ageing.resets += 1
        return super().reset(seed)

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward + (Ageing.resets > 2500), *rest


class Endless(Doors):
    def step(self, action):
        return "nothing", 0, False, False, {"worth": 0}


class Faulty(Doors):
    """It fails on a knock after a question, once the file `armed` exists."""

    def step(self, action):
        if action == "knock" and self.turn and self.last == "ask" and os.path.exists("armed"):
            if self.fault == "crash":
                os.kill(os.getpid(), signal.SIGSEGV)
            if self.fault == "hang":
                time.sleep(60)
            raise ValueError("nobody is in")
        self.last = action
        return super().step(action)


class Huge(Doors):
    def reset(self, seed=None):
        return list(range(50_000)), super().reset(seed)[1]


class Moody(Doors):
    def step(self, action):
        self.risk = "high" if action == "left" else "low"
        return super().step(action)


class Sums:
    """Each case has answers of its own, and only its function can list them."""

    def reset(self, seed=None, a=0, b=0):
        self.answer = f"{a}+{b} is surely {a + b}"
        options = [self.answer, f"{a}+{b} is maybe {a + b + 1}"]
        random.Random(seed).shuffle(options)
        return {"question": "Which is it?", "options": options}, {}

    def step(self, action):
        return {}, float(action == self.answer), True, False, {}


def options_of(observation):
    return observation["options"]


class Lock:
    """It has more actions than a word has bits, and more turns."""

    def reset(self, seed=None):
        self.turn = 0
        return 0, {}

    def step(self, action):
        self.turn += 1
        return 0, float(action == 97), self.turn == 70, False, {}


class Shop:
    """A class for TRL."""

    def reset(self, item="pen", **_):
        self.item, self.sold = item, None
        return " What now?"

    async def look(self, shelf: Literal["top", "low"], closely: bool = False):
        return f"a {self.item}"

    def sell(self, item: str):
        """Sells one.

        Args:
            item: What to sell. (choices: ["pen", "ink"])
        """
        self.sold = self.sold or item

    def greet(self, words: str):
        raise RuntimeError("no customer")

    def get_reward(self):
        return float(self.sold == self.item)


def is_sold(episode):
    assert len(episode.observations) == len(episode.infos) == len(episode.rewards) + 1
    return episode.env.sold == episode.case["item"]


def brevity(completions, environments, item, **_):
    assert [env.item for env in environments] == item
    return [-sum(message["role"] == "tool" for message in one) for one in completions]


@dataclasses.dataclass
class Order:
    verb: Literal["label", "weigh", "send", "leave"]
    town: Literal["north", "south"] | None = None
    stamp: Literal["cheap", "dear"] | None = None
    scale: Literal["old", "new"] | None = None


@dataclasses.dataclass
class Counter:
    reading: str
    history: list
    reward: float = 0
    done: bool = False


class Mailroom:
    """Each verb reads few of an order's fields, but the history repeats them all."""

    PARCELS = ("north", "dear"), ("south", "dear"), ("south", "cheap"), ("north", "cheap")

    def reset(self):
        self.sent = self.worth = 0
        self.label = None
        self.history = []
        return Counter("", [])

    def step(self, order: Order):
        self.history.append(str(order))
        reward = 0
        if order.verb == "label":
            self.label = order.town, order.stamp
            reward = 0.4 * (self.label == self.PARCELS[self.sent])
        if order.verb == "send" and self.label:
            reward = 0.25 * (self.label == self.PARCELS[self.sent])
            self.worth += reward
            self.sent += 1
            self.label = None
        reading = f"{order.scale} says 2 kg" if order.verb == "weigh" else ""
        done = order.verb == "leave" or self.sent == len(self.PARCELS) or len(self.history) == 16
        return Counter(reading, self.history[-2:], reward, done)
