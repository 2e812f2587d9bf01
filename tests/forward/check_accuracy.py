"""Checks qkern-bench's forward pass on real models: its perplexity, and the cost of int8."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from perplexity import Llama

PERPLEXITY_TOLERANCE = 0.001
MOST_KL_DIVERGENCE = 0.005


def measure(bench: Path, model: Path, tokens: Path) -> dict[str, dict[str, float]]:
    """The counters of some rows. Each row also fails unless its logits are those of the text."""
    command = [
        bench,
        f"--model={model}",
        f"--tokens={tokens}",
        "--threads=1,2",
        "--benchmark_filter=^gguf/forward_(a8/|f32/1t/decode)",
        "--benchmark_min_time=0.001",
        "--benchmark_format=json",
    ]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    for row in report["benchmarks"]:
        if row.get("error_occurred"):
            sys.exit(f"{model.name}: {row['name']}: {row['error_message']}")
    return {row["name"]: row for row in report["benchmarks"]}


def passes(bench: Path, model: Path, tokens: Path) -> bool:
    rows = measure(bench, model, tokens)
    perplexity = rows["gguf/forward_f32/1t/decode"]["perplexity"]
    divergence = rows["gguf/forward_a8/1t/decode"]["kl_divergence"]
    expected = Llama(model).perplexity([int(word) for word in tokens.read_text().split()])
    passed = (
        abs(perplexity / expected - 1) <= PERPLEXITY_TOLERANCE
        and 0 < divergence < MOST_KL_DIVERGENCE
    )
    print(
        f"{model.name}: perplexity {perplexity:.5f}, NumPy's {expected:.5f};"
        f" KL divergence {divergence:.5f}: {'passed' if passed else 'FAILED'}"
    )
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the qkern-bench program")
    parser.add_argument("tokens", type=Path, help="token ids, separated by white space")
    parser.add_argument("models", type=Path, nargs="+", help="GGUF files")
    arguments = parser.parse_args()
    verdicts = [passes(arguments.bench, model, arguments.tokens) for model in arguments.models]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
