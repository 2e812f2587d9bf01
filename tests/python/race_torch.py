"""Times two real models in f32, in PyTorch's dynamic int8 and on qkern, taking turns."""

import copy
import statistics
import time
import warnings
from pathlib import Path

import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

import qkern

TEXT = " ".join((Path(__file__).parents[2] / "examples/models/sample.txt").read_text().split())


def variants(model):
    models = {"f32": model.eval()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        models["dynamic int8"] = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    for format in "q8_0", "q4_0":
        models[format] = copy.deepcopy(model)
        assert not qkern.torch.quantize(models[format], format).left
    return models


def race(title, steps, rounds):
    seconds = {name: [] for name in steps}
    for _ in range(1 + rounds):
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            seconds[name].append(time.perf_counter() - start)
    print(f"{title}; f32 takes {1000 * statistics.median(seconds['f32'][1:]):.3g} ms")
    for name in list(steps)[1:]:
        over = [
            statistics.median(
                a / b for a, b in zip(seconds[rival][1:], seconds[name][1:], strict=True)
            )
            for rival in ("f32", "dynamic int8")
        ]
        print(f"  {name:14}{over[0]:.2f}x f32, {over[1]:.2f}x dynamic int8")


def race_decoder(name):
    models = variants(AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32))
    ids = AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids
    caches = {key: model(ids[:, :128]).past_key_values for key, model in models.items()}

    def decode(key):
        for position in range(128, 136):
            models[key](ids[:, position : position + 1], past_key_values=caches[key])
        caches[key].crop(-8)

    def prompt(key):
        models[key](ids[:, :128], logits_to_keep=1)

    race(f"{name}, 8 tokens after 128", {key: lambda key=key: decode(key) for key in models}, 15)
    race(f"{name}, a prompt of 128", {key: lambda key=key: prompt(key) for key in models}, 15)
    for key, model in models.items():
        print(f"  {key:14}perplexity {model(ids, labels=ids).loss.exp():.4g}")


def race_encoder(name):
    models = variants(AutoModel.from_pretrained(name, dtype=torch.float32))
    tokenize = AutoTokenizer.from_pretrained(name)
    sentences = TEXT.split(". ")

    def embed(key, batch):
        states = models[key](**batch).last_hidden_state
        return (states * batch.attention_mask[..., None]).sum(1)

    for texts in sentences[:1], sentences:
        batch = tokenize(texts, padding=True, return_tensors="pt")
        steps = {key: lambda key=key, batch=batch: embed(key, batch) for key in models}
        race(f"{name}, {len(texts)} by {batch.input_ids.shape[1]} tokens", steps, 41)
    for key in models:
        cosines = torch.cosine_similarity(embed(key, batch), embed("f32", batch))
        print(f"  {key:14}least cosine with f32 {cosines.min():.4f}")


print(f"PyTorch {torch.__version__} on {torch.get_num_threads()} threads")
with torch.inference_mode():
    race_decoder("HuggingFaceTB/SmolLM2-135M-Instruct")
    race_encoder("sentence-transformers/all-MiniLM-L6-v2")
