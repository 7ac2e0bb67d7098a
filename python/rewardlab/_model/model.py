"""A language model that chooses among labelled moves, and the adapters that it learns in."""

import contextlib
import functools
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import peft
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from rewardlab._model.errors import Diverged, Refusal
from rewardlab._model.passes import GrowingTree, Logits, separate_passes, tree_passes
from rewardlab._model.text import Tokens
from rewardlab._model.tree_check import can_grow_trees, is_exact

# As in the Transformers trainer, and for the compact network.
MAX_GRADIENT_NORM = 1.0


class Adapter:
    """The LoRA weights of one policy, as one vector, with their optimiser."""

    def __init__(self, weights: torch.Tensor) -> None:
        self.weights = weights.detach().clone()
        self.optimiser = torch.optim.Adam([self.weights])


class Decisions(NamedTuple):
    transcripts: list[Tokens]
    legal: torch.Tensor  # by decision and label
    temperature: float

    def log_probs(self, rows: list[int], logits: torch.Tensor) -> torch.Tensor:
        """Takes the softmax over the legal labels. The others get 0, to keep sums finite."""
        illegal = ~self.legal[rows]
        scaled = logits.float().cpu() / self.temperature
        return scaled.masked_fill(illegal, -math.inf).log_softmax(-1).masked_fill(illegal, 0)


class Model:
    """Holds the frozen weights once. Any number of adapters take turns on them."""

    def __init__(self, network: Any) -> None:
        self.network = network
        self.micro_batch_tokens = 1024
        self._lora = {name: p for name, p in network.named_parameters() if p.requires_grad}
        self._turns: GrowingTree | None = None

        config = network.config.get_text_config()
        self._longest_transcript = getattr(config, "max_position_embeddings", None) or math.inf
        # A tree's mask takes the place of the model's own, and has no sliding window.
        self._window = getattr(config, "sliding_window", None) or math.inf
        self._grows_trees = can_grow_trees(network)
        self._is_exact = functools.cache(functools.partial(is_exact, network))
        self._has_warned = False

    def keep_labels(self, tokens: list[int]) -> None:
        """Cuts the output layer down to the labels' tokens, whose logits alone are needed."""
        head = self.network.get_output_embeddings()
        layers = [head.base_layer, *head.lora_B.values()] if hasattr(head, "lora_B") else [head]
        for layer in layers:
            layer.forward = functools.partial(_some_outputs, layer, tokens)

    def new_adapter(self, seed: int) -> Adapter:
        """Draws one matrix of each pair as PEFT does, but from the run's seed. The other is 0,
        so the model is unchanged."""
        generator = torch.Generator().manual_seed(seed)
        matrices = [torch.zeros(p.shape) for p in self._lora.values()]
        for name, matrix in zip(self._lora, matrices, strict=True):
            if name.split(".")[-3] == "lora_A":
                torch.nn.init.kaiming_uniform_(matrix, a=math.sqrt(5), generator=generator)
            elif name.split(".")[-2] == "lora_embedding_B":
                torch.nn.init.normal_(matrix, generator=generator)
        return Adapter(parameters_to_vector(matrices).to(self.network.device))

    def read_adapter(self, folder: Path) -> Adapter:
        adapter = self.new_adapter(seed=0)
        self._use(adapter)
        peft.set_peft_model_state_dict(self.network, peft.load_peft_weights(str(folder), "cpu"))
        return adapter

    def save_adapter(self, adapter: Adapter, folder: Path) -> None:
        self._use(adapter)
        self.network.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)  # That is an empty form.

    @torch.no_grad()
    def predict(self, adapter: Adapter | None, decisions: Decisions, goes_on: bool) -> torch.Tensor:
        """Returns log probabilities, by decision and label. Without an adapter they are those
        of the model as it came. `goes_on` means a later turn of the last call's episodes."""
        if self._turns is None or not goes_on:
            self._turns = GrowingTree(self.network, self.micro_batch_tokens)
        if self._fit_a_tree(decisions.transcripts):
            passes = self._turns.passes(decisions.transcripts)
        else:
            passes = separate_passes(self.network, decisions.transcripts)
        if adapter is not None:
            self._use(adapter)
        log_probs = torch.empty(decisions.legal.shape)
        with self.network.disable_adapter() if adapter is None else contextlib.nullcontext():
            for rows, logits in passes:
                log_probs[rows] = decisions.log_probs(rows, logits)
        if not log_probs.isfinite().all():
            raise Diverged("the model's logits are no longer finite")
        return log_probs

    def gradient(
        self,
        adapter: Adapter,
        decisions: Decisions,
        slopes: torch.Tensor,
        entropy_slopes: torch.Tensor,
    ) -> torch.Tensor:
        """Returns the gradient of a loss that has these slopes in the log probabilities of the
        labels, and in the entropies of the decisions."""
        self._turns = None
        self._use(adapter)
        gradient = torch.zeros_like(adapter.weights)
        for rows, logits in self._learning_passes(decisions.transcripts):
            log_probs = decisions.log_probs(rows, logits)
            entropies = -(log_probs.exp() * log_probs).sum(-1)
            loss = (slopes[rows] * log_probs).sum() + (entropy_slopes[rows] * entropies).sum()
            parts = torch.autograd.grad(loss, list(self._lora.values()), materialize_grads=True)
            gradient += torch.cat([part.flatten() for part in parts])
        return gradient

    def _learning_passes(self, transcripts: Sequence[Tokens]) -> Logits:
        if self._fit_a_tree(transcripts):
            return tree_passes(self.network, transcripts, self.micro_batch_tokens)
        return separate_passes(self.network, transcripts)

    def _fit_a_tree(self, transcripts: Sequence[Tokens]) -> bool:
        longest = max(map(len, transcripts))
        if longest > self._longest_transcript:
            raise Refusal(
                f"a transcript has {longest} tokens, and the model reads at most "
                f"{self._longest_transcript}; shorten the environment's texts, or use another model"
            )
        # Each check serves all transcripts of up to its depth.
        depth = min(max(1 << longest.bit_length(), 64), self._window, self._longest_transcript)
        fits = (
            self._grows_trees
            and longest <= depth
            and self._is_exact(int(depth), self.micro_batch_tokens)
        )
        if not fits and not self._has_warned:
            self._has_warned = True
            print(
                f"note: {self.network.config.name_or_path} cannot share a prefix between these "
                "transcripts, so each is run by itself, which is much slower",
                file=sys.stderr,
            )
        return bool(fits)

    def _use(self, adapter: Adapter) -> None:
        """Makes the network's LoRA matrices views of the adapter's vector."""
        vector_to_parameters(adapter.weights, self._lora.values())


def _some_outputs(layer: Any, rows: list[int], inputs: torch.Tensor) -> torch.Tensor:
    """Works in float32, since bfloat16 would round a logit of 20 to the nearest 0.125."""
    bias = None if layer.bias is None else layer.bias[rows].float()
    return torch.nn.functional.linear(inputs.float(), layer.weight[rows].float(), bias)


def step(adapter: Adapter, gradient: torch.Tensor, learning_rate: float) -> float:
    """Takes one step of Adam, and returns the gradient's norm before clipping."""
    adapter.weights.grad = gradient
    norm = torch.nn.utils.clip_grad_norm_([adapter.weights], MAX_GRADIENT_NORM).item()
    if not math.isfinite(norm):
        raise Diverged("the gradient is no longer finite")
    adapter.optimiser.param_groups[0]["lr"] = learning_rate
    adapter.optimiser.step()
    adapter.weights.grad = None
    return float(norm)
