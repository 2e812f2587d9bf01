"""Holds the recipes/ rows' divergence and agreement to NumPy's, on real models."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from perplexity import Llama


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the qkern-bench program")
    parser.add_argument("tokens", type=Path, help="token ids, separated by white space")
    parser.add_argument("reference", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    arguments = parser.parse_args()
    command = [
        arguments.bench,
        f"--reference={arguments.reference}",
        f"--tokens={arguments.tokens}",
        *(f"--model={model}" for model in arguments.models),
        "--benchmark_repetitions=1",
        "--benchmark_format=json",
    ]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    rows = {row["name"]: row for row in report["benchmarks"]}

    ids = [int(word) for word in arguments.tokens.read_text().split()]
    exact = Llama(arguments.reference).log_probabilities(ids)
    passed = True
    for model in arguments.models:
        row = rows[f"recipes/{model.stem}/decode"]
        rounded = Llama(model).log_probabilities(ids)
        divergence = (np.exp(exact) * (exact - rounded)).sum(axis=1).mean()
        agreement = (exact.argmax(axis=1) == rounded.argmax(axis=1)).mean()
        print(
            f"{model.name}: KL divergence {row['kl_from_reference']:.5f}, NumPy's {divergence:.5f};"
            f" top-1 agreement {row['top1_with_reference']:.3f}, NumPy's {agreement:.3f}"
        )
        passed &= abs(row["kl_from_reference"] / divergence - 1) <= 0.01
        passed &= abs(row["top1_with_reference"] - agreement) <= 0.01
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
