#!/usr/bin/env bash
# Runs the named checks of bench/models.mk, with servers of its own on loopback. The output
# is in runs/models-check. Evaluations and verdicts resume; delete it to start afresh.
set -euo pipefail
out=runs/models-check
python=$MODELS/venv/bin/python
mkdir -p "$out"
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT

# start NAME COMMAND... runs a server, with PORT in its arguments a free one. It sets url and pid.
start() {
  local log=$out/$1.log port
  port=$("$python" -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
  shift
  "${@//PORT/$port}" >"$log" 2>&1 &
  pid=$! url=http://127.0.0.1:$port
  until curl --silent --fail --noproxy '*' --output /dev/null "$url/health"; do
    kill -0 "$pid" || { cat "$log" && exit 1; }
    sleep 0.3
  done
}

llama() { start "${1#*/}" "$LLAMA_SERVER" --host 127.0.0.1 --port PORT --parallel 1 --model "$MODELS/$1.gguf" "${@:2}"; }

evaluate() {
  llama HuggingFaceTB/SmolLM2-135M-Instruct
  local eval=(bin/rewardlab eval titration --base-url "$url/v1" --model SmolLM2-135M --concurrency 1 --max-tokens 64 --out "$out/eval")
  "${eval[@]}" --cases 4 --samples 1 --quiet || [ $? = 1 ] # It runs on until it is cut off.
  "${eval[@]}" --cases 5 --samples 1 --constrain --name constrained --quiet
  "${eval[@]}" --cases 4 --samples 1 --constrain --name voiced --voice-model SmolLM2-135M
}

rubrics() {
  llama sentence-transformers/all-MiniLM-L6-v2 --embeddings
  local embed=(--embed-base-url "$url/v1" --embed-model all-MiniLM-L6-v2)
  llama HuggingFaceTB/SmolLM2-360M-Instruct
  local model=(--base-url "$url/v1" --model SmolLM2-360M --concurrency 1)
  bin/rewardlab rubrics generate exams --out "$out/written.jsonl" --similar 2 "${model[@]}" "${embed[@]}"
  bin/rewardlab rubrics judge "$out/written.jsonl" exams --samples 2 --out "$out/written" "${model[@]}"
  bin/rewardlab rubrics filter "$out/written.jsonl" "$out/written" --out "$out/filtered.jsonl"
  # Written criteria have no formula, so the judge is checked on those of a study.
  bin/rewardlab rubrics judge judge-noise exams --samples 4 --out "$out/exact" "${model[@]}"
  bin/rewardlab rubrics check "$out/exact"
}

for check in "$@"; do "$check"; done
