"""Loads a model and its tokenizer, and says what to do if that fails."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import peft
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from rewardlab._model.errors import Refusal


class Source(NamedTuple):
    """The keys of a study's `policy` that say what to load."""

    model: str
    revision: str
    trust_remote_code: bool
    dtype: str
    r: int
    alpha: float
    target_modules: list[str]

    def hub_options(self) -> dict[str, Any]:
        return {"revision": self.revision or None, "trust_remote_code": self.trust_remote_code}


def choose_device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise Refusal(
            f"--device {name}: PyTorch {torch.__version__} sees {torch.cuda.device_count()} GPUs; "
            "use --device cpu, or install a build of PyTorch for this machine's CUDA"
        )
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)
    return device


def choose_dtype(name: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 where the hardware computes in it, since elsewhere it is slower."""
    if name == "auto" and device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif name == "auto":
        is_native = torch.cpu._is_avx512_bf16_supported()
    else:
        is_native = name == "bfloat16"
    return torch.bfloat16 if is_native else torch.float32


def load_tokenizer(source: Source) -> Any:
    """Also builds the model without its weights, so that most faults show before any training."""
    with _explained(source), torch.device("meta"):
        config = AutoConfig.from_pretrained(source.model, **source.hub_options())
        empty = AutoModelForCausalLM.from_config(config, trust_remote_code=source.trust_remote_code)
        _with_adapter(empty, source)
    with _explained(source):
        return AutoTokenizer.from_pretrained(source.model, **source.hub_options())


def load_model(source: Source, device: torch.device) -> Any:
    """Returns the model with a LoRA adapter, and with dropout off."""
    with _explained(source):
        model = AutoModelForCausalLM.from_pretrained(
            source.model,
            dtype=choose_dtype(source.dtype, device),
            device_map=device,
            **source.hub_options(),
        )
    return _with_adapter(model, source).eval()


def describe(model: Any) -> str:
    """Names the hardware that a model is on, and its precision."""
    name = torch.cuda.get_device_name(model.device) if model.device.type == "cuda" else "cpu"
    return f"{name}, {str(model.dtype).removeprefix('torch.')}"


def is_out_of_memory(error: Exception) -> bool:
    is_typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return is_typed or "allocate memory" in str(error)  # On the CPU, PyTorch says so only in words.


def _with_adapter(model: Any, source: Source) -> Any:
    lora = peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=source.r,
        lora_alpha=source.alpha,  # type: ignore[arg-type, unused-ignore]
        target_modules=source.target_modules or "all-linear",
    )
    try:
        with warnings.catch_warnings():  # PEFT sets this itself for GPT-2's layers, and says so.
            warnings.filterwarnings("ignore", "fan_in_fan_out")
            return peft.get_peft_model(model, lora, revision=source.revision or None)
    except ValueError as error:
        raise Refusal(f"policy.lora does not fit {source.model}: {_first_line(error)}") from error


@contextlib.contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        if "trust_remote_code" in str(error):
            raise Refusal(
                f"{source.model} comes with code of its own, which would run on this machine. "
                "If you have read it and trust it, set policy.trust_remote_code: true"
            ) from error
        raise Refusal(
            f"cannot load {source.model}: {_first_line(error)}\n"
            "policy.model takes a causal language model: its name on the Hugging Face hub, or a "
            "folder that save_pretrained wrote. A private or gated one needs `hf auth login`"
        ) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
