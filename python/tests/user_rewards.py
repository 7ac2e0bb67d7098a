"""Reward functions in the styles that people write. Those that take `completions` are for TRL."""

import asyncio
import collections
import concurrent.futures
import copy
import dataclasses
import functools
import json
import multiprocessing
import pickle
import random
import re
import statistics
import subprocess
import sys

import numpy as np


def plain(episode):
    return float(episode.correct)


def copied(episode):
    return float(copy.deepcopy(episode).correct)


def replaced(episode):
    return len(dataclasses.replace(episode, asked=episode.asked[:2]).asked) * episode.correct


def pickled(episode):
    return pickle.loads(pickle.dumps(episode)).utility


def as_json(episode):
    return len(json.dumps(dataclasses.asdict(episode))) / 100


def by_vars(episode):
    return vars(episode)["utility"] - vars(episode)["cost"]


def forked(episode):
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()
    child = context.Process(target=lambda: answers.put(float(episode.correct)))
    child.start()
    child.join()
    return answers.get()


@functools.cache
def _threads():
    return concurrent.futures.ThreadPoolExecutor(1)


def threaded(episode):
    return _threads().submit(lambda: episode.utility).result()


def emptying(episode):
    episode.findings.pop("htn")
    return len(episode.findings) + bool(episode.asked and episode.asked.pop() == "htn")


async def awaited(episode):
    await asyncio.sleep(0)
    return episode.correct - episode.cost


def noisy(episode):
    return episode.correct + random.gauss(0, 0.1)


def rarely_wrong(episode):
    return episode.correct != (np.random.random() < 0.002)


class Curriculum:
    """It looks steady for longer than any check of it lasts."""

    calls = 0

    def __call__(self, episode):
        self.calls += 1
        return episode.correct * (1 if self.calls < 400 else 2)


curriculum = Curriculum()
_visits = collections.Counter()


def novelty(episode):
    _visits[episode.action] += 1
    return _visits[episode.action] ** -0.5


def centred(prompts, completions, correct, **columns):
    return [right - statistics.mean(correct) for right in correct]


def ranked_in_groups(completions, utility, **columns):
    return np.array(utility).reshape(-1, 64).argsort(kind="stable").ravel()


def diverse(completions, **columns):
    texts = [messages[-1]["content"] for messages in completions]
    return [1 / texts.count(text) for text in texts]


def formatted(completions, **columns):
    return [len(re.findall("ask: (?:htn|chf)", str(messages))) for messages in completions]


def _from_the_caller(name):
    return sys._getframe(1).f_locals[name]


def by_frame(completions, correct, **columns):
    """This is how numexpr and DataFrame.query find their variables."""
    return tuple(_from_the_caller("correct"))


def by_program(completions, utility, **columns):
    lines = "".join(f"{value}\n" for value in utility)
    echoed = subprocess.check_output(["cat"], input=lines, text=True)
    return list(map(float, echoed.split()))
