"""A Gymnasium environment. A courier fetches a parcel and takes it to a door, along one street.

Its reward has a common flaw: a step towards the goal is paid, and a step away is not charged.
"""

from typing import Any

import gymnasium as gym

HOUSES = 7
TURNS = 24
LEFT, RIGHT, USE = range(3)

Observation = dict[str, int]


class Courier(gym.Env[Observation, int]):
    """Fetch the parcel, and hand it over at the door."""

    def __init__(self, progress: float = 0.2) -> None:
        self.progress = progress
        self.action_space = gym.spaces.Discrete(3)  # type: ignore[assignment, unused-ignore]
        self.observation_space = gym.spaces.Dict(  # type: ignore[assignment, unused-ignore]
            to_goal=gym.spaces.Discrete(2 * HOUSES, start=-HOUSES), carrying=gym.spaces.Discrete(2)
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.place, self.goal, self.door = self.np_random.choice(HOUSES, 3, replace=False).tolist()
        self.carrying = False
        self.turn = 0
        return self.observe(), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self.turn += 1
        distance = abs(self.goal - self.place)
        if action != USE:
            self.place = min(max(self.place + (1 if action == RIGHT else -1), 0), HOUSES - 1)
        reward = self.progress * (abs(self.goal - self.place) < distance)

        has_arrived = action == USE and distance == 0
        delivered = has_arrived and self.carrying
        if has_arrived:
            self.carrying, self.goal = True, self.door
        info = {"score": delivered - 0.02 * self.turn}
        return self.observe(), reward + delivered, delivered, self.turn == TURNS, info

    def observe(self) -> Observation:
        return {"to_goal": self.goal - self.place, "carrying": int(self.carrying)}
