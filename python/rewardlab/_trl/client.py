"""Plays episodes on a server: `rewardlab serve`, or that of a study's job."""

import json
import urllib.error
import urllib.request
from typing import Any

from rewardlab._binary import RunError

# A cluster's proxy cannot reach a server on loopback.
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Client:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")

    def post(self, route: str, /, **body: Any) -> Any:
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/{route}", json.dumps(body).encode(), headers)
        try:
            with _DIRECT.open(request) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            raise RunError(f"{request.full_url}: {error.read().decode()}") from error
        except OSError as error:
            raise RunError(f"no rewardlab server answers at {self.url}: {error}") from error


class Episode:
    """One episode. `seen` is the last observation."""

    def __init__(self, client: Client, **reset: Any) -> None:
        self._client = client
        self.seen: dict[str, Any] = client.post("reset", **reset)["observation"]
        self.instructions: str = self.seen["instructions"]

    @property
    def text(self) -> str:
        return str(self.seen["text"])

    @property
    def is_done(self) -> bool:
        return "result" in self.seen

    def step(self, **action: str) -> None:
        answer = self._client.post("step", action=action, episode_id=self.seen["episode_id"])
        self.seen = answer["observation"]

    def give_up(self, reply: str = "") -> None:
        """Ends an episode that is cut short. Left open, it would escape its penalties."""
        self.step(action_type="give_up", message=reply)
