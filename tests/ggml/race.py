"""Runs llama-bench with the back end and without, in turn, and prints medians as Markdown.

Stock is the better of --repack 0 and 1, or for loading and memory --repack 1. A ratio is the median
of the rounds' own ratios.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tools", type=Path, help="llama.cpp's folder bin")
parser.add_argument("backend", type=Path)
parser.add_argument("models", type=Path, nargs="+")
parser.add_argument("--rounds", type=int, default=5)
parser.add_argument("--threads", default="2")
parser.add_argument("--prompts", default="256", help="lengths, with commas between")
parser.add_argument("--decode", default="32", help="tokens")
parser.add_argument("--no-loading", action="store_true", help="leave out loading and memory")
options = parser.parse_args()


def bench(model, side, *arguments):
    """Returns llama-bench's tests, its seconds and its peak resident MiB."""
    ours = {"GGML_BACKEND_PATH": str(options.backend.resolve())} if side == "qkern" else {}
    command = [
        options.tools / "llama-bench",
        "-m",
        model,
        "-t",
        options.threads,
        "-r",
        "1",
        "-o",
        "json",
    ]
    command += ["--repack", "0" if side == "plain" else "1", *arguments]
    started = time.monotonic()
    with subprocess.Popen(
        command, env=os.environ | ours, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - started
        out, log = child.stdout.read(), child.stderr.read()
    assert status == 0 and ("qkern: took" in log) == bool(ours), log
    return json.loads(out), seconds, usage.ru_maxrss / 1024


def speeds(model, side):
    tests, _, _ = bench(model, side, "-p", options.prompts, "-n", options.decode)
    return {
        (f"prompt of {test['n_prompt']}" if test["n_prompt"] else "decoding") + ", tokens/s": test[
            "avg_ts"
        ]
        for test in tests
    }


def costs(model, side):
    found = {}
    for mode in "mmap", "none":
        # Twice, since a virtual machine takes seconds to get back memory that has lain free.
        for _ in range(2):
            tests, seconds, peak = bench(
                model, side, "-p", "0", "-n", "1", "--no-warmup", "-lm", mode
            )
        found[f"loading with -lm {mode}, s"] = seconds - tests[0]["avg_ns"] / 1e9
        found[f"peak memory with -lm {mode}, MiB"] = peak
    return found


def race(model, measure, sides):
    rounds = []
    for turn in range(options.rounds):
        order = sides[turn % len(sides) :] + sides[: turn % len(sides)]
        rounds.append({side: measure(model, side) for side in order})
    for name in rounds[0]["qkern"]:
        middle = {side: median(each[side][name] for each in rounds) for side in sides}
        stock = max(sides[1:], key=middle.get)
        ratio = median(each["qkern"][name] / each[stock][name] for each in rounds)
        cells = [
            model.stem,
            name,
            f"{middle[stock]:.4g} ({stock})",
            f"{middle['qkern']:.4g}",
            f"{ratio:.2f}",
        ]
        print("|", " | ".join(cells), "|", flush=True)


print("| Model | | Stock | qkern | Ratio |\n|---|---|--:|--:|--:|")
for path in options.models:
    race(path, speeds, ["qkern", "repacked", "plain"])
    if not options.no_loading:
        race(path, costs, ["qkern", "repacked"])
