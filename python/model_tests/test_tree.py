"""The tuned path against plain, separate forward passes of a model that it has not touched."""

import copy
import random

import peft
import pytest
import torch
import transformers
from conftest import SIZES, VOCABULARY, make_tokenizer, save_model

from rewardlab._model import loading, passes
from rewardlab._model.errors import Refusal
from rewardlab._model.model import Decisions, Model, step
from rewardlab._model.text import Encoder, render

LABELS = [33, 34, 35, 36, 37]
SMALL = {"vocab_size": VOCABULARY, "initializer_range": 0.2}

# Each has whether its transcripts can be run as a tree.
FAMILIES = {
    "llama": (transformers.LlamaConfig(**SIZES), True),
    "qwen3": (transformers.Qwen3Config(**SIZES, head_dim=8), True),
    "gpt2": (transformers.GPT2Config(**SMALL, n_embd=32, n_layer=2, n_head=4), True),
    "phi, whose output has a bias": (transformers.PhiConfig(**SIZES), True),
    "gemma2, whose logits are capped": (
        transformers.Gemma2Config(**SIZES, head_dim=8, final_logit_softcapping=2.0),
        True,
    ),
    "a short sliding window": (transformers.MistralConfig(**SIZES, sliding_window=12), False),
    "gpt-neo, whose window is by place in the sequence": (
        transformers.GPTNeoConfig(
            **SMALL,
            hidden_size=32,
            num_layers=2,
            num_heads=4,
            attention_types=[[["global", "local"], 1]],
            window_size=40,
        ),
        False,
    ),
    "bloom, which counts its own positions": (
        transformers.BloomConfig(**SMALL, hidden_size=32, n_layer=2, n_head=4),
        False,
    ),
    "a hybrid with convolutions": (
        transformers.Lfm2Config(**SIZES, layer_types=["conv", "full_attention"]),
        False,
    ),
}


def load(folder, dtype="float32", targets=()):
    source = loading.Source(folder, "", False, dtype, 4, 8, list(targets))
    model = Model(loading.load_model(source, torch.device("cpu")))
    model.keep_labels(LABELS)
    adapter = model.new_adapter(seed=1)
    adapter.weights.normal_(0, 0.1, generator=torch.Generator().manual_seed(2))
    return model, adapter


def turns_of_episodes():
    """Four turns of twelve episodes, which share a prompt and branch at random."""
    draws = random.Random(0)
    episodes = [tuple(range(100, 120))] * 12
    turns = []
    for _ in range(4):
        episodes = [e + (draws.choice(LABELS[:3]), draws.choice([50, 51]), 52) for e in episodes]
        turns.append(sorted(set(episodes), key=lambda _: draws.random()))
    return turns


def decide(transcripts):
    legal = [[(tokens[-2] + i) % 4 != 0 for i in range(len(LABELS))] for tokens in transcripts]
    return Decisions(transcripts, torch.tensor(legal), temperature=0.8)


def plainly(model, decisions):
    rows = []
    for tokens, legal in zip(decisions.transcripts, decisions.legal, strict=True):
        logits = model(torch.tensor([tokens])).logits[0, -1, LABELS] / decisions.temperature
        rows.append(torch.zeros(len(LABELS)).masked_scatter(legal, logits[legal].log_softmax(0)))
    return torch.stack(rows)


def plain_model(folder, model, adapter, tmp_path):
    model.save_adapter(adapter, tmp_path / "adapter")
    base = transformers.AutoModelForCausalLM.from_pretrained(folder)
    return peft.PeftModel.from_pretrained(base, tmp_path / "adapter", is_trainable=True).eval()


@pytest.fixture
def tokens_run(monkeypatch):
    """The number of tokens in each pass over a tree."""
    counts = []
    forward = passes._forward

    def counting(model, tree, batch, cache):
        counts.append(len(batch.new))
        return forward(model, tree, batch, cache)

    monkeypatch.setattr(passes, "_forward", counting)
    return counts


@pytest.mark.parametrize("limit", [1024, 40, 1])
@pytest.mark.parametrize("family", FAMILIES)
def test_probabilities_and_gradients_are_those_of_separate_passes(
    family, limit, tmp_path, tokens_run
):
    config, as_tree = FAMILIES[family]
    folder = save_model(tmp_path / "model", config)
    model, adapter = load(folder)
    model.micro_batch_tokens = limit
    plain = plain_model(folder, model, adapter, tmp_path)
    tokens_run.clear()

    turns = turns_of_episodes()
    for number, turn in enumerate(turns):
        ours = model.predict(adapter, decide(turn), goes_on=number > 0)
        torch.testing.assert_close(ours, plainly(plain, decide(turn)), atol=1e-4, rtol=0)
    assert bool(tokens_run) == as_tree or (limit == 1 and "neo" in family)

    batch = decide([tokens for turn in turns for tokens in turn])
    with plain.disable_adapter():
        untrained = plainly(plain, batch)
    reference = model.predict(None, batch, goes_on=False)
    torch.testing.assert_close(reference, untrained, atol=1e-4, rtol=0)

    torch.manual_seed(3)
    slopes = torch.randn(batch.legal.shape) * batch.legal
    entropy_slopes = torch.randn(len(slopes))
    log_probs = plainly(plain, batch)
    assert (log_probs - untrained).abs().max() > 0.01
    entropies = -(log_probs.exp() * log_probs * batch.legal).sum(1)
    ((slopes * log_probs).sum() + entropy_slopes @ entropies).backward()
    expected = torch.cat([p.grad.flatten() for p in plain.parameters() if p.requires_grad])
    gradient = model.gradient(adapter, batch, slopes, entropy_slopes)
    assert (gradient - expected).norm() < 1e-4 * expected.norm()


def test_each_shared_prefix_is_run_once_and_no_pass_exceeds_the_limit(tiny, tokens_run):
    model, adapter = load(tiny)
    turns = turns_of_episodes()
    batch = decide([tokens for turn in turns for tokens in turn])
    prefixes = {tokens[: n + 1] for tokens in batch.transcripts for n in range(len(tokens))}
    slopes = torch.ones(batch.legal.shape)

    tokens_run.clear()
    for number, turn in enumerate(turns):
        model.predict(adapter, decide(turn), goes_on=number > 0)
    assert sum(tokens_run) == len(prefixes)

    tokens_run.clear()
    model.gradient(adapter, batch, slopes, slopes[:, 0])
    assert tokens_run == [len(prefixes)]

    tokens_run.clear()
    model.micro_batch_tokens = 48
    model.gradient(adapter, batch, slopes, slopes[:, 0])
    assert len(tokens_run) > 1
    assert max(tokens_run) <= 48


def test_bfloat16_keeps_the_tree_and_float32_adapters(tiny, tokens_run):
    exact, adapter = load(tiny)
    rough, _ = load(tiny, "bfloat16")
    batch = decide(turns_of_episodes()[-1])
    expected = exact.predict(adapter, batch, goes_on=False)
    tokens_run.clear()
    torch.testing.assert_close(rough.predict(adapter, batch, False), expected, atol=0.2, rtol=0)
    assert tokens_run
    assert rough.network.dtype == torch.bfloat16
    slopes = torch.ones(batch.legal.shape)
    assert rough.gradient(adapter, batch, slopes, slopes[:, 0]).dtype == torch.float32


def test_a_window_is_found_in_bfloat16_too(tmp_path, tokens_run):
    config = copy.deepcopy(FAMILIES["gpt-neo, whose window is by place in the sequence"][0])
    config.initializer_range = 0.02
    model, adapter = load(save_model(tmp_path / "model", config), "bfloat16")
    tokens_run.clear()
    model.predict(adapter, decide(turns_of_episodes()[-1]), goes_on=False)
    assert not tokens_run
    assert {p.dtype for p in model.network.parameters() if not p.requires_grad} == {torch.bfloat16}


def test_large_logits_are_not_rounded_to_bfloat16(tiny):
    model, _ = load(tiny, "bfloat16")
    head = model.network.get_output_embeddings()
    whole = transformers.AutoModelForCausalLM.from_pretrained(tiny, dtype="bfloat16").lm_head.weight
    hidden = (20 * torch.randn(8, 32, generator=torch.Generator().manual_seed(0))).bfloat16()
    expected = hidden.float() @ whole[LABELS].float().T
    torch.testing.assert_close(head(hidden).float(), expected, atol=1e-4, rtol=0)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize("target", ["embed_tokens", "lm_head"])
def test_the_embeddings_and_the_head_learn(target, is_tied, tmp_path):
    config = transformers.LlamaConfig(**SIZES, tie_word_embeddings=is_tied)
    folder = save_model(tmp_path / "model", config)
    model, _ = load(folder, targets=[target])
    adapter = model.new_adapter(seed=1)
    batch = decide(turns_of_episodes()[-1])
    before = model.predict(adapter, batch, goes_on=False)
    slopes = torch.zeros(batch.legal.shape).index_fill(1, torch.tensor(0), -1) * batch.legal
    for _ in range(3):
        step(adapter, model.gradient(adapter, batch, slopes, 0 * slopes[:, 0]), 0.01)
    after = model.predict(adapter, batch, goes_on=False)
    assert after[:, 0].sum() > before[:, 0].sum() + 0.1
    plain = plain_model(folder, model, adapter, tmp_path)
    torch.testing.assert_close(after, plainly(plain, batch), atol=1e-4, rtol=0)


def test_a_transcript_beyond_the_models_length_is_refused(tiny):
    model, adapter = load(tiny)
    with pytest.raises(Refusal, match="has 3000 tokens, and the model reads at most 2048"):
        model.predict(adapter, decide([(7,) * 3000]), goes_on=False)


def test_templates_without_a_system_role_and_models_without_a_template():
    tokenizer = make_tokenizer()
    assert render(tokenizer, "Do.", "Case.") == "<system>\nDo.\n<user>\nCase.\n<assistant>\n"
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('none') }}{% endif %}"
    tokenizer.chat_template = refusal + tokenizer.chat_template
    assert render(tokenizer, "Do.", "Case.") == "<user>\nDo.\n\nCase.\n<assistant>\n"
    tokenizer.chat_template = None
    assert render(tokenizer, "Do.", "Case.") == "Do.\n\nCase.\n\n"
    tokens = Encoder(tokenizer, "Do.").label_tokens(["A", "B"], "Moves:\n")
    assert tokenizer.decode(tokens) == "AB"
