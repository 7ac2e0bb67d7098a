"""An environment whose steps take a set time, and whose observations never recur."""

import time
from typing import Any

import gymnasium as gym
import numpy as np

TURNS = 12


class Busy(gym.Env[Any, Any]):
    def __init__(self, microseconds: float = 0, uses_global: bool = False) -> None:
        self.seconds = microseconds / 1e6
        self.uses_global = uses_global
        self.action_space = gym.spaces.Discrete(8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.turn = 0
        return self.observe(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        end = time.perf_counter() + self.seconds
        self.turn += 1
        reward = float(self.seen[action] > 0.5)
        observation = self.observe()
        while time.perf_counter() < end:
            pass
        return observation, reward, False, self.turn == TURNS, {}

    def observe(self) -> Any:
        generator: Any = np.random if self.uses_global else self.np_random
        self.seen = generator.random(8)
        return self.seen
