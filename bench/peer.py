"""The peer: the same GRPO in JAX, compiled whole, with seeds vectorised.

It reads an environment file whose families have rules over findings alone,
and follows rewardlab's defaults with clipped information gain. Only GRPO is
timed: not the tables, the novice start, compiling or evaluation. Once compiled, it
answers each line "train" with the seconds taken, and "evaluate" with the value learnt.
"""

import argparse
import sys
import time
from collections.abc import Callable
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import yaml
from jax import Array

Weights = list[tuple[Array, Array]]

CASES, GENERATIONS, CREDIT, BETA, RATE = 32, 8, 0.2, 0.02, 1e-3


class Env(NamedTuple):
    """Tables by family and by evidence on its relevant findings, in base 3."""

    turns: int
    cost: float
    prevalence: Array  # [finding]
    utility: Array  # [state, commit]
    stride: Array  # [family, finding]: 0 for noise
    posterior: Array  # [family, evidence, state]
    entropy: Array  # [family, evidence]


class Steps(NamedTuple):
    """Episodes padded to the last turn; each array starts [turn, episode]."""

    inputs: Array
    legal: Array
    action: Array
    live: Array
    value: Array
    gain: Array


class Adam(NamedTuple):
    weights: Weights
    first: Weights
    second: Weights
    step: Array


Chooser = Callable[[Array, Array, Array, Array, Array], Array]


def load(path: Path) -> Env:
    spec = yaml.safe_load(path.read_text())
    names = [f["name"] for f in spec["findings"]]
    prevalence = np.array([f["prevalence"] for f in spec["findings"]])
    states = [s["name"] for s in spec["states"]]
    strides, posteriors = [], []
    for family in spec["families"]:
        rules = [(r.get("when", "True"), r["state"]) for r in family["rules"]]
        used = {n for when, _ in rules for n in compile(when, "", "eval").co_names}
        relevant = [i for i, name in enumerate(names) if name in used]
        joint = np.zeros((3,) * len(relevant) + (len(states),))
        for case in product([0, 1], repeat=len(relevant)):
            facts = {names[i]: bool(x) for i, x in zip(relevant, case, strict=True)}
            state = next(s for when, s in rules if eval(when, {}, facts))
            p = np.where(case, prevalence[relevant], 1 - prevalence[relevant]).prod()
            joint[(*(x + 1 for x in case), states.index(state))] = p
        for axis in range(len(relevant)):
            digit = np.moveaxis(joint, axis, 0)
            digit[0] = digit[1] + digit[2]
        flat = joint.reshape(-1, len(states))
        posteriors.append(flat / flat.sum(1, keepdims=True))
        strides.append(np.zeros(len(names), np.int32))
        strides[-1][relevant] = 3 ** np.arange(len(relevant))[::-1]
    size = max(map(len, posteriors))
    posterior = np.stack([np.pad(p, ((0, size - len(p)), (0, 0))) for p in posteriors])
    entropy = -(posterior * np.log(np.maximum(posterior, 1e-300))).sum(-1)
    utility = np.array([s["utility"] for s in spec["states"]])
    tables = map(jnp.asarray, (prevalence, utility, np.stack(strides), posterior, entropy))
    return Env(spec["max_turns"], spec["ask_cost"], *tables)


def log_policy(weights: Weights, inputs: Array, legal: Array) -> Array:
    x = inputs
    for matrix, bias in weights[:-1]:
        x = jax.nn.relu(x @ matrix + bias)
    return jax.nn.log_softmax(jnp.where(legal, x @ weights[-1][0] + weights[-1][1], -1e30))


def log_prob(weights: Weights, steps: Steps) -> Array:
    chosen = jax.nn.one_hot(steps.action, steps.legal.shape[-1])
    return (log_policy(weights, steps.inputs, steps.legal) * chosen).sum(-1)


def sample(probs: Array, u: Array) -> Array:
    """One uniform for each choice is cheaper than a Gumbel for each action."""
    cumulative = jnp.cumsum(probs, -1)
    return jnp.argmax(cumulative > u[:, None] * cumulative[:, -1:], -1)


def play(env: Env, choose: Chooser, key: Array, cases: int, generations: int) -> Steps:
    families, findings = env.stride.shape
    commits = env.utility.shape[1]
    family_key, finding_key, action_key = jax.random.split(key, 3)
    family = jax.random.randint(family_key, (cases,), 0, families).repeat(generations)
    present = jax.random.bernoulli(finding_key, env.prevalence, (cases, findings))
    present = present.repeat(generations, 0)
    digits = env.stride[family] * (1 + present)
    utility = env.utility[env.posterior[family, digits.sum(-1)].argmax(-1)]
    seen_family, phase = jax.nn.one_hot(family, families), jnp.zeros((len(family), 1))

    def turn(
        carry: tuple[Array, Array, Array], draw: tuple[Array, Array]
    ) -> tuple[tuple[Array, Array, Array], Steps]:
        (asked, evidence, live), (number, u) = carry, draw
        inputs = jnp.concatenate([seen_family, asked & present, asked & ~present, phase], -1)
        questions = ~asked & (number < env.turns - 1)
        legal = jnp.concatenate([jnp.ones((len(family), commits), bool), questions], -1)
        action = choose(inputs, legal, family, evidence, u)
        asks = live & (action >= commits)
        now = asks[:, None] & (jnp.arange(findings) == action[:, None] - commits)
        after = evidence + (now * digits).sum(-1)
        gain = jnp.maximum(env.entropy[family, evidence] - env.entropy[family, after], 0)
        earned = (utility * jax.nn.one_hot(action, commits)).sum(-1)
        value = jnp.where(asks, -env.cost, earned) * live
        return (asked | now, after, asks), Steps(inputs, legal, action, live, value, gain)

    start = jnp.zeros_like(present), jnp.zeros_like(family), jnp.ones(len(family), bool)
    draws = jnp.arange(env.turns), jax.random.uniform(action_key, (env.turns, len(family)))
    return jax.lax.scan(turn, start, draws)[1]


def policy(weights: Weights) -> Chooser:
    return lambda inputs, legal, _family, _evidence, u: sample(
        jnp.exp(log_policy(weights, inputs, legal)), u
    )


def optimise(
    weights: Weights, gradient: Callable[[Weights, Array], Weights], keys: Array, rate: float
) -> Weights:
    """Adam with the norm clipped at 1: a step for each key."""

    def step(state: Adam, key: Array) -> tuple[Adam, None]:
        g, n = gradient(state.weights, key), state.step + 1
        norm = jnp.sqrt(sum((x * x).sum() for x in jax.tree.leaves(g)))
        g = jax.tree.map(lambda x: x * jnp.minimum(1, 1 / (norm + 1e-6)), g)
        first = jax.tree.map(lambda m, x: 0.9 * m + 0.1 * x, state.first, g)
        second = jax.tree.map(lambda v, x: 0.999 * v + 0.001 * x * x, state.second, g)

        def move(w: Array, m: Array, v: Array) -> Array:
            return w - rate * m / (1 - 0.9**n) / (jnp.sqrt(v / (1 - 0.999**n)) + 1e-8)

        return Adam(jax.tree.map(move, state.weights, first, second), first, second, n), None

    zeros = jax.tree.map(jnp.zeros_like, weights)
    return jax.lax.scan(step, Adam(weights, zeros, zeros, jnp.zeros(())), keys)[0].weights


def novice_start(env: Env, hidden: list[int], key: Array) -> Weights:
    families, findings = env.stride.shape
    commits = env.utility.shape[1]
    widths = [families + 2 * findings + 1, *hidden, commits + findings]
    play_key, batch_key, *layer_keys = jax.random.split(key, len(widths) + 1)
    scales = [(2 / n) ** 0.5 for n in widths[:-2]] + [0.01]
    weights = [
        (scale * jax.random.normal(k, shape), jnp.zeros(shape[1]))
        for k, shape, scale in zip(layer_keys, pairwise(widths), scales, strict=True)
    ]

    def teacher(_inputs: Array, legal: Array, family: Array, evidence: Array, u: Array) -> Array:
        relevant = legal[:, commits:] & (env.stride[family] > 0)
        count = relevant.sum(-1, keepdims=True)
        commit = jax.nn.softmax(env.posterior[family, evidence] @ env.utility / 0.25)
        stop = jnp.where(count > 0, 0.3, 1)
        return sample(jnp.hstack([stop * commit, 0.7 * relevant / jnp.maximum(count, 1)]), u)

    shown = jax.tree.map(
        lambda x: x.reshape(-1, *x.shape[2:]), play(env, teacher, play_key, 8000, 1)
    )
    cumulative = jnp.cumsum(shown.live)

    def gradient(weights: Weights, key: Array) -> Weights:
        picks = jnp.searchsorted(cumulative, jax.random.randint(key, (128,), 1, cumulative[-1] + 1))
        batch = jax.tree.map(lambda x: x[picks], shown)
        result: Weights = jax.grad(lambda w: -log_prob(w, batch).mean())(weights)
        return result

    return optimise(weights, gradient, jax.random.split(batch_key, 400), 3e-3)


def grpo(env: Env, updates: int, start: Weights, key: Array) -> Weights:
    def gradient(weights: Weights, key: Array) -> Weights:
        steps = play(env, policy(weights), key, CASES, GENERATIONS)
        reward = (steps.value + CREDIT * steps.gain).sum(0).reshape(CASES, GENERATIONS)
        centred = reward - reward.mean(1, keepdims=True)
        advantage = (centred / (reward.std(1, ddof=1, keepdims=True) + 1e-4)).reshape(-1)
        reference = log_prob(start, steps)

        def loss(weights: Weights) -> Array:
            current = log_prob(weights, steps)
            d = (reference - current) * steps.live
            each = BETA * (jnp.exp(d) - d - 1) - advantage * current
            return (each * steps.live).sum() / steps.live.sum()

        result: Weights = jax.grad(loss)(weights)
        return result

    return optimise(start, gradient, jax.random.split(key, updates), RATE)


def serve(env: Env, hidden: list[int], seeds: range, updates: int) -> None:
    keys = jax.vmap(lambda seed: jax.random.split(jax.random.key(seed), 3))(jnp.array(seeds))
    starts = jax.jit(jax.vmap(lambda key: novice_start(env, hidden, key)))(keys[:, 0])
    train = jax.jit(jax.vmap(lambda start, key: grpo(env, updates, start, key)))
    compiled = train.lower(starts, keys[:, 1]).compile()
    jax.block_until_ready(starts)

    def value(weights: Weights, key: Array) -> Array:
        return play(env, policy(weights), key, 4096, 1).value.sum(0).mean()

    values, trained = jax.jit(jax.vmap(value)), starts
    print("ready", flush=True)
    for request in sys.stdin:
        if request == "train\n":
            began = time.perf_counter()
            trained = jax.block_until_ready(compiled(starts, keys[:, 1]))
            print(time.perf_counter() - began, flush=True)
        else:
            print(float(values(trained, keys[:, 2]).mean()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env", type=Path)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--updates", type=int, default=300)
    parser.add_argument("--hidden", type=int, nargs="+", default=[64, 64])
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    serve(load(args.env), args.hidden, seeds, args.updates)


if __name__ == "__main__":
    main()
