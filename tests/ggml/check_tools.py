"""llama.cpp's own tools with the back end: its operation tests, KL divergence and llama-imatrix."""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

import gguf
import numpy as np
from numpy.linalg import norm

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tools", type=Path, help="llama.cpp's folder bin")
parser.add_argument("backend", type=Path)
parser.add_argument("text", type=Path)
parser.add_argument("model", type=Path)
options = parser.parse_args()


def run(tool, *arguments, qkern=False, **variables):
    if qkern:
        variables["GGML_BACKEND_PATH"] = str(options.backend.resolve())
    done = subprocess.run(
        [options.tools / tool, *arguments],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    assert done.returncode == 0, done.stdout[-4000:]
    assert ("qkern: attached" in done.stdout) == qkern, done.stdout[:4000]
    assert not re.search("qkern: (leaves|unpacks)", done.stdout), done.stdout[-4000:]
    return done.stdout


def run_on_text(tool, model, *arguments, qkern=False):
    # Without -ot, a llama.cpp whose CPU back end is linked in does not read GGML_BACKEND_PATH.
    common = ["-m", model, "-f", options.text, "-c", "128", "-t", "2", "-ot", "nomatch=CPU"]
    log = run(tool, *common, "--chunks", "16", *arguments, qkern=qkern)
    assert bool(re.search(r"qkern: took (9\d|100)%", log)) == qkern, log[:4000]
    return log


def check_operations():
    for operation, fewest in ("MUL_MAT", 200), ("MUL_MAT_ID", 200), ("GET_ROWS", 10):
        log = run(
            "test-backend-ops", "-b", "QKERN", "-o", operation, qkern=True, QKERN_GGML="device"
        )
        passed, tried = map(int, re.search(r"(\d+)/(\d+) tests passed", log).groups())
        print(f"test-backend-ops: {operation} passed {passed} of {tried}")
        assert passed == tried >= fewest
        if operation == "MUL_MAT_ID":
            assert re.search(r"skip=1.*OK", log), "no case had an expert id of -1"


def check_divergence(model, exact):
    logits = exact.with_name("logits")
    run_on_text("llama-perplexity", exact, "--kl-divergence-base", logits)

    def divergence(qkern):
        arguments = ["--kl-divergence-base", logits, "--kl-divergence"]
        log = run_on_text("llama-perplexity", model, *arguments, qkern=qkern)
        return float(re.search(r"Mean +KLD: +(\S+)", log)[1])

    ours, stock = divergence(True), divergence(False)
    print(f"KL divergence from the dequantized model {ours}, and ggml's {stock}")
    assert 0 < ours <= stock


def check_imatrix(model, exact):
    def sums(of, qkern=False):
        path = exact.with_name("imatrix.gguf")
        run_on_text("llama-imatrix", of, "-o", path, qkern=qkern)
        tensors = gguf.GGUFReader(path).tensors
        return {t.name: np.array(t.data) for t in tensors if t.name.endswith(".in_sum2")}

    truth = sums(exact)

    def error(found):
        assert truth and found.keys() == truth.keys()
        return np.mean([norm(found[name] - truth[name]) / norm(truth[name]) for name in truth])

    ours, stock = error(sums(model, qkern=True)), error(sums(model))
    print(f"llama-imatrix: mean error {ours:.2%}, and ggml's {stock:.2%}")
    assert ours <= stock


with tempfile.TemporaryDirectory() as folder:
    dequantized = Path(folder, "dequantized.gguf")
    run("llama-quantize", "--allow-requantize", options.model, dequantized, "F32")
    check_divergence(options.model, dequantized)
    check_imatrix(options.model, dequantized)
check_operations()
