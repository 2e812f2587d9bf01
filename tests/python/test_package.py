"""The installed package, with NumPy."""

import copy
import gc
import multiprocessing
import pickle
import subprocess
import sys
import threading

import gguf
import numpy as np
import pytest

import qkern

ROWS, COLS = 48, 256


def normal(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape, np.float32)


@pytest.fixture
def w():
    return qkern.Weights.from_f32("q4_k", normal(ROWS, COLS))


@pytest.mark.parametrize("format", qkern.formats)
def test_every_format_multiplies_and_pickles(format):
    w = qkern.Weights.from_f32(format, normal(ROWS, COLS))
    assert (w.shape, w.format) == ((ROWS, COLS), format)
    a, bias = normal(2, 3, COLS), normal(ROWS)
    expected = a.astype(np.float64) @ w.dequantize().T + bias
    np.testing.assert_allclose(qkern.matmul(w, a, bias), expected, atol=1e-3)
    for twin in pickle.loads(pickle.dumps(w)), copy.deepcopy(w):
        assert (twin.format, twin.to_bytes()) == (format, w.to_bytes())


def test_options_reach_the_kernels(w):
    qkern.matmul(w, normal(64, COLS), activations="int8", threads=2)
    assert qkern.last_product_path().items() >= {"activations": "int8", "threads": 2}.items()


def unaligned(a):
    twin = np.zeros(a.nbytes + 1, np.uint8)[1:].view(np.float32).reshape(a.shape)
    twin[...] = a
    return twin


def in_records(a):
    records = np.zeros(a.shape, [("value", np.float32), ("flag", np.uint8)])
    records["value"] = a
    return records["value"]


LAYOUTS = {
    "plain": np.copy,
    "columns first": np.asfortranarray,
    "spaced rows": lambda a: np.concatenate([a, a], -1)[..., : a.shape[-1]],
    "spaced values": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "spaced batches": lambda a: np.repeat(a, 2, 0)[::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "big-endian": lambda a: a.astype(">f4"),
    "unaligned": unaligned,
    "records": in_records,
}


@pytest.mark.parametrize("lay_out", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_gives_the_same_result(w, lay_out):
    a, bias = normal(2, 3, COLS), normal(ROWS)
    expected = qkern.matmul(w, a, bias)
    out = lay_out(np.zeros_like(expected))
    assert qkern.matmul(w, lay_out(a), lay_out(bias), out=out) is out
    np.testing.assert_array_equal(out, expected)
    assert qkern.Weights.from_f32("q4_k", lay_out(normal(ROWS, COLS))).to_bytes() == w.to_bytes()


def test_broadcast_empty_and_single_rows(w):
    row = normal(COLS)
    y = qkern.matmul(w, row, activations="int8")
    assert y.shape == (ROWS,)
    many = qkern.matmul(w, np.broadcast_to(row, (3, COLS)), activations="int8")
    np.testing.assert_array_equal(many, [y, y, y])
    assert qkern.matmul(w, normal(2, 0, COLS)).shape == (2, 0, ROWS)


def test_spaced_rows_are_not_copied(w):
    # Only the arrays themselves can be seen to overlap.
    a = normal(4, 2 * COLS)
    with pytest.raises(ValueError, match="overlap"):
        qkern.matmul(w, a[:, :COLS], out=a[:, :ROWS])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"a": normal(2, 255)}, ValueError, r"\(2, 255\).*\(48, 256\)"),
        ({"a": np.array(1, np.float32)}, ValueError, r"\(\).*256"),
        ({"a": np.ones(COLS)}, TypeError, "float64.*float32"),
        ({"a": np.ones(COLS, object)}, TypeError, "object.*float32"),
        ({"a": [1.0] * COLS}, TypeError, "list.*float32"),
        ({"a": None}, TypeError, "NoneType.*float32"),
        ({"bias": normal(49)}, ValueError, r"bias.*\(49,\).*\(48,\)"),
        ({"out": normal(1, ROWS)}, ValueError, r"out.*\(1, 48\).*\(48,\)"),
        ({"out": np.broadcast_to(normal(ROWS), ROWS)}, ValueError, "read-only"),
        ({"activations": "int4"}, ValueError, "int4.*int8"),
        ({"threads": -1}, ValueError, "threads is -1"),
    ],
)
def test_errors_name_both_sides(w, arguments, error, message):
    with pytest.raises(error, match=message):
        qkern.matmul(w, **{"a": normal(COLS), **arguments})


def test_bad_weights_are_refused(w):
    with pytest.raises(ValueError, match="q9.*q4_k"):
        qkern.Weights.from_f32("q9", normal(ROWS, COLS))
    with pytest.raises(ValueError, match="100.*256"):
        qkern.Weights.from_f32("q4_k", normal(ROWS, 100))
    with pytest.raises(ValueError, match="6912 bytes, expected 6768"):
        qkern.Weights.from_bytes("q4_k", w.to_bytes(), ROWS - 1, COLS)


def test_other_threads_run_during_a_product(w):
    a, has_run = normal(4096, COLS), []
    gate = threading.Event()
    thread = threading.Thread(target=lambda: (gate.wait(), has_run.append(True)))
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a call that gives the lock up lets the other run
    try:
        thread.start()
        gate.set()
        assert any(qkern.matmul(w, a, threads=1) is not None and has_run for _ in range(1000))
    finally:
        sys.setswitchinterval(usual)
        thread.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_works_after_fork(w):
    arguments = w, normal(64, COLS), None, "int8", 2
    expected = multiply(*arguments)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(multiply, arguments).get(60), expected)


def test_python_exits_while_a_daemon_thread_multiplies():
    program = """if True:
        import numpy as np, qkern, threading, time
        a = np.ones((256, 256), np.float32)
        w = qkern.Weights.from_f32("q8_0", a)
        def work():
            while True: qkern.matmul(w, a)
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.05)"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")


def multiply(*arguments):
    return qkern.matmul(*arguments)


def test_tensors_and_weights_outlive_their_file(tmp_path):
    path = tmp_path / "mod\u00e8le.gguf"
    blocks = gguf.quantize(normal(2, ROWS, COLS), gguf.GGMLQuantizationType.Q8_0)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_array("numbers", [1, 2])
    writer.add_float32("half", 0.5)
    writer.add_tensor("experts", blocks, raw_dtype=gguf.GGMLQuantizationType.Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    file = qkern.GgufFile(path)
    assert list(file) == ["experts"] and "other" not in file
    values = {key: file.value(key) for key in file.metadata_keys()}
    assert values == {"general.architecture": "llama", "numbers": [1, 2], "half": 0.5}
    with pytest.raises(KeyError, match="other"):
        file["other"]
    tensor = file["experts"]
    del file
    gc.collect()
    assert (tensor.format, tensor.shape, tensor.matrices) == ("q8_0", (ROWS, COLS), 2)
    w = tensor.weights(1)
    del tensor
    expected = gguf.dequantize(blocks, gguf.GGMLQuantizationType.Q8_0)[1]
    np.testing.assert_array_equal(w.dequantize(), expected)
    assert qkern.Weights.from_bytes("q8_0", blocks[1], ROWS, COLS).to_bytes() == w.to_bytes()

    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(qkern.GgufError, match="mod\u00e8le.gguf"):
        qkern.GgufFile(path)
