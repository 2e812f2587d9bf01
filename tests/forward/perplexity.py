"""Perplexity of a llama GGUF file in NumPy's double precision. It shares no code with qkern."""

from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def log_softmax(x: Array) -> Array:
    shifted = x - x.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


class Llama:
    def __init__(self, path: Path) -> None:
        self.reader = gguf.GGUFReader(path)
        self.tensors = {t.name.removesuffix(".weight"): t for t in self.reader.tensors}

    def setting(self, key: str) -> float:
        return float(self.reader.fields[f"llama.{key}"].contents())

    def weights(self, name: str) -> Array:
        tensor = self.tensors[name]
        return gguf.dequantize(tensor.data, tensor.tensor_type).astype(np.float64)

    def norm(self, x: Array, name: str) -> Array:
        epsilon = self.setting("attention.layer_norm_rms_epsilon")
        root_mean_square = np.sqrt((x * x).mean(axis=-1, keepdims=True) + epsilon)
        return np.asarray(x / root_mean_square * self.weights(name))

    def rotate(self, heads: Array) -> Array:
        """Takes [token, head, value]. Neighbouring values are one complex number."""
        tokens, _, width = heads.shape
        speeds = self.setting("rope.freq_base") ** (-np.arange(0, width, 2) / width)
        if "rope_freqs" in self.tensors:
            speeds = speeds / self.weights("rope_freqs")
        turns = np.exp(1j * np.outer(np.arange(tokens), speeds))
        return np.asarray(heads.view(np.complex128) * turns[:, None, :]).view(np.float64)

    def attention(self, x: Array, block: str) -> Array:
        tokens = len(x)
        heads = int(self.setting("attention.head_count"))
        q = (x @ self.weights(f"{block}.attn_q").T).reshape(tokens, heads, -1)
        width = q.shape[-1]
        k = (x @ self.weights(f"{block}.attn_k").T).reshape(tokens, -1, width)
        v = (x @ self.weights(f"{block}.attn_v").T).reshape(tokens, -1, width)
        k, v = (np.repeat(kv, heads // kv.shape[1], axis=1) for kv in (k, v))
        scores = self.rotate(q).transpose(1, 0, 2) @ self.rotate(k).transpose(1, 2, 0)
        scores = scores / np.sqrt(width) + np.triu(np.full((tokens, tokens), -np.inf), 1)
        mixed = np.exp(log_softmax(scores)) @ v.transpose(1, 0, 2)
        return mixed.transpose(1, 0, 2).reshape(tokens, -1) @ self.weights(f"{block}.attn_output").T

    def feed_forward(self, x: Array, block: str) -> Array:
        gate = x @ self.weights(f"{block}.ffn_gate").T
        up = x @ self.weights(f"{block}.ffn_up").T
        silu = gate * (1 + np.tanh(gate / 2)) / 2
        return np.asarray((silu * up) @ self.weights(f"{block}.ffn_down").T)

    def log_probabilities(self, ids: list[int]) -> Array:
        """Of the next token, after each but the last."""
        embedding = self.weights("token_embd")
        x = embedding[ids[:-1]]
        for layer in range(int(self.setting("block_count"))):
            block = f"blk.{layer}"
            x = x + self.attention(self.norm(x, f"{block}.attn_norm"), block)
            x = x + self.feed_forward(self.norm(x, f"{block}.ffn_norm"), block)
        output = self.weights("output") if "output" in self.tensors else embedding
        return log_softmax(self.norm(x, "output_norm") @ output.T)

    def perplexity(self, ids: list[int]) -> float:
        chosen = self.log_probabilities(ids)[np.arange(len(ids) - 1), ids[1:]]
        return float(np.exp(-chosen.mean()))
