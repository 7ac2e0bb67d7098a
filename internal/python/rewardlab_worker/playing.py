"""Plays batches of episodes. internal/live/protocol.go has the messages."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

from rewardlab_worker import generators
from rewardlab_worker.callers import checked_rewards, finite, settled
from rewardlab_worker.columns import Message
from rewardlab_worker.environment import Environment, Episode
from rewardlab_worker.loading import load_function
from rewardlab_worker.plain import as_packed_json
from rewardlab_worker.played import candidates, trl_arguments
from rewardlab_worker.transcripts import manner_of, transcript_of


class Player:
    """Has a method for each request. Its counter says which episode is being played, from 1."""

    def __init__(self, greeting: Message, counter: memoryview) -> None:
        self.counter = counter
        self.introduction: Message = {}
        self.objects: list[Any] = []  # each episode of a batch has the one of its place
        self.batch: list[Episode] = []
        self.live: list[Episode] = []

        sys.path.insert(0, greeting["folder"])
        # A line for every step would bury the terminal.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.stdout = os.fdopen(1, "w", errors="ignore", closefd=False)
        # What a module draws as it is imported must be the same in every worker.
        with contextlib.suppress(ImportError):
            importlib.import_module("numpy")
        generators.seed_all(0)
        self.watch = generators.Watch()

    def answer(self, request: Message) -> str:
        return as_packed_json(getattr(self, request["op"])(request))

    def open(self, request: Message) -> Message:
        self.environment = Environment(request["definition"], request["keeps_episodes"])
        self.watch.overlook_changes()
        self.objects = [self.environment.first]
        description = self.environment.describe()
        self.close(request)
        return description

    def close(self, _: Message) -> Message:
        if self.environment.kind.has_cleanup:
            for env in filter(lambda env: hasattr(env, "close"), self.objects):
                settled(env.close())
        self.objects, self.batch, self.live = [], [], []
        return {}

    def begin(self, request: Message) -> Message:
        if request["renew"] or not self.environment.reuses:
            self.close(request)
        seeds = request["seeds"]
        keywords = request.get("keywords") or [{}] * len(seeds)
        self.batch = [
            Episode(self.environment, number, *case)
            for number, case in enumerate(zip(seeds, keywords, strict=True), start=1)
        ]
        for episode in self.batch:
            if len(self.objects) < episode.number:
                self.objects.append(self.new_object(episode))
            episode.env = self.objects[episode.number - 1]
        self.live = self.batch
        return self.advance(self.watch.finds_more_in_resets)

    def new_object(self, episode: Episode) -> Any:
        """Objects that will be used again are all made alike. Any other is made from its case."""
        self.counter[0] = episode.number
        return self.environment.make(0 if self.environment.reuses else episode.seed)

    def step(self, request: Message) -> Message:
        for episode, pick in zip(self.live, request["picks"], strict=True):
            episode.picks.append(pick)
        return self.advance(self.watch.finds_more_in_steps)

    def advance(self, finds_more: Callable[[], bool]) -> Message:
        """Has each live episode catch up with its picks, and reports on them all."""
        self.catch_up()
        while finds_more():  # They have shared a generator, so they begin again.
            for episode in self.live:
                episode.turn = -1
                if not self.environment.reuses:
                    episode.env = self.new_object(episode)
            self.catch_up()

        stepped = self.live
        self.live = [episode for episode in stepped if not episode.verdict]
        reply: Message = {
            "observations": [episode.seen for episode in stepped],
            "rewards": [episode.reward for episode in stepped],
            "ends": [[i, *episode.verdict] for i, episode in enumerate(stepped) if episode.verdict],
        }
        if self.environment.lists_open_actions:
            reply["open"] = [[] if one.verdict else one.open_names for one in stepped]
        return reply

    def catch_up(self) -> None:
        counter = self.counter
        seeded, carried = self.watch.seeded, self.watch.carried
        for episode in self.live:
            counter[0] = episode.number
            if episode.turn < 0:
                for generator in seeded:
                    generator.begin(episode.seed, episode.number)
            elif carried:
                for generator, state in zip(carried, episode.generator_states, strict=True):
                    generator.resume(state)
            episode.catch_up()
            if carried:
                episode.generator_states = [generator.leave() for generator in carried]
        counter[0] = 0

    def score(self, request: Message) -> Message:
        """Calls a reward function on the finished batch."""
        batch = [episode.played for episode in self.batch]
        function = load_function(request["function"])
        rewards: list[float | None] = []
        with generators.seeded(request["seed"]):
            if request["signature"] == "trl":
                results = function(**trl_arguments(function, batch, self.environment.kind))
                rewards = checked_rewards(settled(results), len(batch), self.counter)
            else:
                for number, played in enumerate(batch, start=1):
                    self.counter[0] = number
                    rewards.append(finite(settled(function(played))))
        self.watch.overlook_changes()
        return {"rewards": rewards}

    def transcribe(self, request: Message) -> Message:
        episodes = [transcript_of(episode, request["with_columns"]) for episode in self.batch]
        return {"manner": manner_of(self.environment), "episodes": episodes}

    def fields(self, _: Message) -> Message:
        """Lists those that every episode of the batch has. A value must vary, or be in the info."""
        found = [candidates(episode.played) for episode in self.batch]
        common = {
            key: [name for name in fields if all(name in one[key] for one in found)]
            for key, fields in found[0].items()
        }
        info = self.batch[0].played.infos[-1] or {}
        common["value"] = [
            name
            for name in common["value"]
            if name in info or len({one["value"][name] for one in found}) > 1
        ]
        return common
