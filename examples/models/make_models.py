"""Downloads a small Llama model and writes it as GGUF files, one for each recipe."""

import argparse
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (gives NumPy the bfloat16 in which the weights are stored)
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

Json = dict[str, Any]

FORMATS = (
    "f32 f16 bf16 q8_0 q4_0 q4_1 q5_0 q5_1 q2_k q3_k q4_k q5_k q6_k iq4_nl iq4_xs mxfp4 "
    "iq1_s iq1_m iq2_xxs iq2_xs iq2_s iq3_xxs iq3_s tq1_0 tq2_0"
).split()
# These need to know which weights matter: an importance matrix.
CALIBRATED = "IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ2_M IQ3_XXS IQ3_XS IQ3_S IQ3_M".split()
# llama.cpp's own recipes, and MIXED, in which each format holds one layer's down projection: the
# only matrix of SmolLM2 that is wide enough for every format.
RECIPES = [
    *"F32 F16 BF16 Q8_0 Q4_0 Q4_1 Q5_0 Q5_1 Q2_K Q3_K_M Q4_K_M Q5_K_M Q6_K IQ4_NL IQ4_XS".split(),
    *CALIBRATED,
    "MIXED",
]


@contextmanager
def when_complete(path: Path) -> Iterator[Path]:
    """Yields a name to write to, so that an interrupted run leaves no file that looks finished."""
    partial = path.with_suffix(".partial")
    try:
        yield partial
        partial.rename(path)
        print(f"Made {path}", flush=True)
    finally:
        partial.unlink(missing_ok=True)


def save(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_architecture(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Json, config: Json) -> None:
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def pair_rotary_rows(matrix: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """The source keeps a rotary pair half a head apart, and GGUF keeps it side by side."""
    halves = matrix.reshape(heads, 2, -1, matrix.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(matrix.shape)


def write_f16(source: Path, path: Path) -> None:
    config: Json = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name(source.name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    add_architecture(writer, config)
    add_tokenizer(writer, json.loads((source / "tokenizer.json").read_bytes()), config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(source / "model.safetensors", "numpy") as tensors:
        for key in tensors.keys():
            name = names.get_name(key, try_suffixes=(".weight",))
            if name is None:
                raise SystemExit(f"{source.name} is no plain Llama model: it has a tensor {key}")
            values = tensors.get_tensor(key).astype(np.float32)
            if name.endswith("attn_q.weight"):
                values = pair_rotary_rows(values, config["num_attention_heads"])
            elif name.endswith("attn_k.weight"):
                values = pair_rotary_rows(values, config["num_key_value_heads"])
            writer.add_tensor(name, values.astype(np.float16) if values.ndim == 2 else values)
    save(writer)


def write_token_ids(source: Path, path: Path) -> None:
    text = " ".join(Path(__file__).with_name("sample.txt").read_text("utf-8").split())
    ids = Tokenizer.from_file(str(source / "tokenizer.json")).compile().encode(text).ids
    path.write_text(" ".join(map(str, ids)) + "\n")


def run(command: list[str | Path]) -> None:
    result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode != 0:
        raise SystemExit(f"{result.stderr.decode(errors='replace')}\n{command[0]} failed")


def write_equal_importance(f16: Path, path: Path) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_type("imatrix")
    writer.add_array("imatrix.datasets", ["none"])
    writer.add_uint32("imatrix.chunk_count", 1)
    writer.add_uint32("imatrix.chunk_size", 1)
    for tensor in gguf.GGUFReader(f16).tensors:
        if "ffn_down" in tensor.name:
            writer.add_tensor(f"{tensor.name}.in_sum2", np.ones(int(tensor.shape[0]), np.float32))
            writer.add_tensor(f"{tensor.name}.counts", np.ones(1, np.float32))
    save(writer)


def importance_of(quantizer: Path, f16: Path, text: Path) -> Path:
    path = f16.with_name(f16.name.replace("-F16.gguf", "-imatrix.gguf"))
    if not path.exists():
        with when_complete(path) as partial:
            program = quantizer.with_name("llama-imatrix")
            options = ["--chunks", "8", "--ctx-size", "256", "--no-ppl", "--output-format", "gguf"]
            run([program, "-m", f16, "-f", text, "-o", partial, *options])
    return path


def quantize(quantizer: Path, f16: Path, recipe: str, path: Path, calibration: Path) -> None:
    options: list[str | Path] = []
    with TemporaryDirectory() as scratch:
        if recipe in CALIBRATED:
            options += ["--imatrix", importance_of(quantizer, f16, calibration)]
        elif recipe == "MIXED":
            recipe = "Q8_0"
            equal = Path(scratch, "equal.gguf")
            write_equal_importance(f16, equal)
            options += ["--imatrix", equal]
            for layer, name in enumerate(FORMATS):
                options += ["--tensor-type", rf"blk\.{layer}\.ffn_down={name}"]
        run([quantizer, *options, f16, path, recipe])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--quantizer", type=Path, required=True, help="llama-quantize")
    parser.add_argument("--repository", required=True, help="a SmolLM2 model on Hugging Face")
    parser.add_argument("--calibration", type=Path, required=True, help="text for IQ1 to IQ3")
    parser.add_argument("recipes", nargs="+", type=str.upper, choices=[*RECIPES, "ALL"])
    arguments = parser.parse_args()
    folder: Path = arguments.folder
    model: str = arguments.repository.split("/")[-1]

    source = folder / "source" / model
    for name in ["config.json", "model.safetensors", "tokenizer.json"]:
        if not (source / name).exists():
            hf_hub_download(arguments.repository, name, local_dir=source)
    with when_complete(folder / f"{model}-tokens.txt") as partial:
        write_token_ids(source, partial)
    f16 = folder / f"{model}-F16.gguf"
    if not f16.exists():
        with when_complete(f16) as partial:
            write_f16(source, partial)
    for recipe in RECIPES if "ALL" in arguments.recipes else arguments.recipes:
        path = folder / f"{model}-{recipe}.gguf"
        if not path.exists():
            with when_complete(path) as partial:
                quantize(arguments.quantizer, f16, recipe, partial, arguments.calibration)


if __name__ == "__main__":
    main()
