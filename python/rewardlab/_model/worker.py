"""Answers each kind of request."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

from rewardlab._model import findings, loading
from rewardlab._model.checkpoint import Checkpoint
from rewardlab._model.errors import OutOfMemory
from rewardlab._model.model import Adapter, Decisions, Model, step
from rewardlab._model.text import Encoder

Message = dict[str, Any]

# This stands for the policy that a run began as, in place of an adapter's number.
REFERENCE = -1


class Session:
    """The policies of one run, or of one warm start."""

    def __init__(self, model: Model, encoder: Encoder, request: Message) -> None:
        self._model = model
        self._encoder = encoder
        self._labels = len(request["labels"])
        # Without a warm start, the reference is the model with its adapter switched off.
        self._reference = model.read_adapter(Path(request["start"])) if request["start"] else None
        first = self._reference or model.new_adapter(request["seed"])
        self._adapters = [Adapter(first.weights)]
        path = Path(request["checkpoint"]) if request["checkpoint"] else None
        self._checkpoint = Checkpoint(path, self._adapters)

    def answer(self, request: Message, line: bytes) -> str:
        if request["op"] == "save":
            self._model.save_adapter(self._adapters[request["adapter"]], Path(request["folder"]))
            return json.dumps({"opening": self._encoder.render("{case}")})
        stored = self._checkpoint.replay(line)
        if stored is not None:
            return json.dumps(json.loads(stored) | {"replayed": True})
        handle = {"predict": self._predict, "learn": self._learn, "clone": self._clone}
        answer = json.dumps(handle[request["op"]](request))
        self._checkpoint.add(line, answer)
        if request["op"] == "learn":
            self._checkpoint.save_if_due()
        return answer

    def _predict(self, request: Message) -> Message:
        number = request["adapter"]
        adapter = self._reference if number == REFERENCE else self._adapters[number]
        log_probs = self._model.predict(adapter, self._decisions(request), request["goes_on"])
        return {"log_probs": log_probs.tolist()}

    def _learn(self, request: Message) -> Message:
        adapter = self._adapters[request["adapter"]]
        gradient = torch.zeros_like(adapter.weights)  # Adam's momentum moves on even so.
        if "decisions" in request:
            gradient = self._model.gradient(
                adapter,
                self._decisions(request),
                torch.tensor(request["slopes"], dtype=torch.float32),
                torch.tensor(request["entropy_slopes"], dtype=torch.float32),
            )
        return {"gradient_norm": step(adapter, gradient, request["learning_rate"])}

    def _clone(self, request: Message) -> Message:
        self._adapters.append(Adapter(self._adapters[request["adapter"]].weights))
        return {"adapter": len(self._adapters) - 1}

    def _decisions(self, request: Message) -> Decisions:
        rows = request["decisions"]
        legal = [[bool(row["legal"] >> i & 1) for i in range(self._labels)] for row in rows]
        transcripts = self._encoder.encode([(row["case"], row["reply"]) for row in rows])
        return Decisions(transcripts, torch.tensor(legal), request["temperature"])


class Worker:
    """Keeps a model loaded for as long as the runs ask for the same one."""

    def __init__(self, device: str, threads: int) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.set_num_threads(threads)
        self._device = loading.choose_device(device)
        self._tokenizers: dict[str, Any] = {}
        self._loaded: tuple[loading.Source, Model] | None = None
        self._session: Session | None = None

    def answer(self, line: bytes) -> str:
        request = json.loads(line)
        try:
            if request["op"] == "check":
                return json.dumps(self._check(request))
            if request["op"] == "open":
                return json.dumps(self._open(request))
            assert self._session, "no run is open"
            return self._session.answer(request, line)
        except (MemoryError, RuntimeError) as error:
            if loading.is_out_of_memory(error):
                raise OutOfMemory from error
            raise

    def _check(self, request: Message) -> Message:
        self._read_labels(request)
        source = loading.Source(**request["source"])
        corrections = findings.corrections_of_choice(source, self._tokenizers[repr(source)])
        return {"commit": findings.commit_of(source), "corrections": corrections}

    def _read_labels(self, request: Message) -> tuple[Encoder, list[int]]:
        source = loading.Source(**request["source"])
        key = repr(source)
        if key not in self._tokenizers:
            self._tokenizers[key] = loading.load_tokenizer(source)
        encoder = Encoder(self._tokenizers[key], request["instructions"])
        return encoder, encoder.label_tokens(request["labels"], request["empty_reply"])

    def _open(self, request: Message) -> Message:
        self._session = None
        source = loading.Source(**request["source"])
        if self._loaded is None or self._loaded[0] != source:
            self._loaded = None  # This frees the last model before the next one loads.
            self._loaded = source, Model(loading.load_model(source, self._device))
        model = self._loaded[1]
        encoder, labels = self._read_labels(request)
        model.keep_labels(labels)
        model.micro_batch_tokens = request["micro_batch_tokens"]
        self._session = Session(model, encoder, request)
        return {"device": loading.describe(model.network)}
