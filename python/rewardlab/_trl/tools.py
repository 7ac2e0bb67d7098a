"""Environments for TRL's `environment_factory`. TRL makes a tool of each public method, and shows
the model its docstring."""

from typing import Any

from rewardlab._trl.cases import seed_of
from rewardlab._trl.client import Client, Episode


class Environment:
    def __init__(self, client: Client) -> None:
        self._client = client

    def reset(self, prompt: Any = None, **_: Any) -> str:
        self._episode = Episode(self._client, seed=seed_of(prompt), tools=True)
        return f"{self._episode.instructions}\n\n{self._episode.text}"

    def get_reward(self) -> float | None:
        """A model that has stopped calling tools, or has run out of tokens, gives up."""
        if not self._episode.is_done:
            self._episode.give_up()
        reward: float | None = self._episode.seen["result"]["reward"]
        return reward

    def _move(self, verb: str, query: object = "") -> str:
        if not self._episode.is_done:
            self._episode.step(action_type=verb, query=str(query))
        return self._episode.text


class AskCommit(Environment):
    def ask(self, query: str) -> str:
        """Ask for one finding.

        Args:
            query: The finding's name.
        """
        return self._move("ask", query)

    def commit(self, query: str) -> str:
        """Make your decision.

        Args:
            query: The decision's name.
        """
        return self._move("commit", query)


class Workflow(Environment):
    def classify(self, query: str) -> str:
        """Route the ticket to a team.

        Args:
            query: The team.
        """
        return self._move("classify", query)

    def set_priority(self, query: str) -> str:
        """Set the ticket's priority.

        Args:
            query: The priority.
        """
        return self._move("set_priority", query)

    def draft_reply(self, query: str) -> str:
        """Write the reply to the ticket.

        Args:
            query: The reply.
        """
        return self._move("draft_reply", query)

    def submit_ticket(self) -> str:
        """Submit the ticket, and take the next."""
        return self._move("submit_ticket")
