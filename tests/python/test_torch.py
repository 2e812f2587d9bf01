"""qkern.torch, on what other packages have broken on."""

import copy
import gc
import io
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import qkern


def network(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(64, 96), nn.ReLU(), nn.Linear(96, 40, bias=False))


def quantized(model, activations="f32"):
    """Also a float twin with the weights that are left."""
    twin = copy.deepcopy(model)
    for name in qkern.torch.quantize(model, "q8_0", activations).swapped:
        twin.get_submodule(name).weight = nn.Parameter(model.get_submodule(name).weight.clone())
    return model, twin


@pytest.fixture
def x():
    return torch.randn(2, 3, 64, generator=torch.Generator().manual_seed(1))


@pytest.fixture
def never_dequantized(monkeypatch):
    return lambda: monkeypatch.delattr(qkern.torch.PackedMatrix, "dequantized")


def test_matmul_takes_and_gives_tensors(x):
    w = qkern.Weights.from_f32("f32", torch.eye(64))
    assert_close(qkern.matmul(w, x.transpose(0, 1)), x.transpose(0, 1))
    out = torch.zeros_like(x)
    assert qkern.matmul(w, x, out=out) is out and torch.equal(out, x)
    with pytest.raises(TypeError, match="bfloat16.*float32"):
        qkern.matmul(w, x.bfloat16())
    with pytest.raises(TypeError, match="gradient"):
        qkern.matmul(w, x.requires_grad_())


def test_it_reports_what_it_left():
    hooked = nn.Linear(32, 8)
    hooked.register_forward_hook(lambda *_: None)
    model = nn.ModuleDict({"fits": nn.Linear(32, 8), "odd": nn.Linear(33, 8), "hooked": hooked})
    report = qkern.torch.quantize(model, "q4_0")
    assert report.swapped == ["fits"] and type(model.fits) is qkern.torch.Linear
    assert "33" in report.left["odd"] and "hooks" in report.left["hooked"]


def test_a_failure_swaps_nothing():
    model = network()
    model[2].weight.data[0, 0] = torch.nan
    with pytest.raises(ValueError, match="^2: "):
        qkern.torch.quantize(model, "q8_0")
    assert type(model[0]) is nn.Linear


@torch.no_grad()
def test_t5_reads_the_weights_type(never_dequantized):
    config = transformers.T5Config(
        vocab_size=100, d_model=64, d_kv=16, d_ff=128, num_layers=1, num_heads=4
    )
    model, twin = quantized(transformers.T5ForConditionalGeneration(config).eval())
    never_dequantized()
    ids = {"input_ids": torch.tensor([[1, 2, 3]]), "decoder_input_ids": torch.tensor([[0, 4]])}
    assert_close(model(**ids).logits, twin(**ids).logits, atol=1e-4, rtol=1e-4)


@torch.no_grad()
@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_encoder_layers_keep_to_the_quantized_product(x, never_dequantized):
    layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    model, twin = quantized(nn.TransformerEncoder(layer, 2).eval())
    never_dequantized()
    assert_close(model(x), twin(x))
    padding = torch.tensor([[False, False, True], [False] * 3])
    masked = [each(x, src_key_padding_mask=padding)[~padding] for each in (model, twin)]
    assert_close(*masked)


def test_a_weight_can_be_read_but_not_changed(x):
    model, twin = quantized(network())
    assert_close(x @ model[0].weight.T, x @ twin[0].weight.T)
    assert_close(nn.functional.linear(x, model[0].weight, model[0].bias), twin[0](x))
    assert (model[0].weight.numpy() == twin[0].weight.detach().numpy()).all()
    for change in (
        lambda w: w.data.zero_(),
        lambda w: w.__setitem__(0, 1),
        lambda w: w[0].mul_(2),
        lambda w: w.T.zero_(),
        lambda w: setattr(w, "data", torch.ones(96, 64)),
        lambda w: torch._foreach_add_([w], 1),
        lambda w: torch.ones(96, 64, out=w),
    ):
        with pytest.raises(RuntimeError, match="in place"):
            change(model[0].weight)


def test_tied_weights():
    model = nn.Sequential(nn.Embedding(40, 64), nn.Linear(64, 40), nn.Linear(64, 40))
    model[1].weight = model[2].weight = model[0].weight
    model.append(model[2])
    table = model[0].weight.clone()
    qkern.torch.quantize(model, "q8_0")
    assert torch.equal(model[0].weight, table)
    for each in model, copy.deepcopy(model):
        assert each[1].matrix is each[2].matrix and each[2] is each[3]
    model[1].weight = nn.Parameter(2 * table)
    assert_close(model[1].weight.clone(), 2 * model[2].weight)


def test_state_pickle_and_copies(x):
    model, _ = quantized(network())
    saved = io.BytesIO()
    torch.save(model.state_dict(), saved)
    from_state, from_floats = quantized(network(1))[0], quantized(network(2))[0]
    from_state.load_state_dict(torch.load(io.BytesIO(saved.getvalue()), weights_only=True))
    from_floats.load_state_dict(network().state_dict())
    for each in from_state, from_floats, pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert torch.equal(each(x), model(x))
    other = network()
    qkern.torch.quantize(other, "q4_0")
    with pytest.raises(RuntimeError, match="(?s)weight_q4_0.*weight_q8_0"):
        other.load_state_dict(model.state_dict())
    transposed, _ = quantized(nn.Sequential(nn.Linear(96, 64)))
    with pytest.raises(RuntimeError, match="96 rows, expected 64"):
        transposed.load_state_dict({"0.weight_q8_0": model.state_dict()["0.weight_q8_0"]}, False)


def test_bf16(x):
    model, twin = quantized(network())
    assert model.bfloat16()[0].weight.dtype == torch.bfloat16
    assert_close(model(x.bfloat16()), twin(x).bfloat16(), atol=0.02, rtol=0.02)


def test_gradients(x):
    gradients = []
    for each in quantized(network()):
        leaf = x.clone().requires_grad_()
        each(leaf).square().sum().backward()
        gradients.append((leaf.grad, each[0].bias.grad))
    assert_close(*gradients)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(quantized(network())[0], (x,), (x,))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_compiling(x):
    model, twin = quantized(network())
    compiled = torch.compile(model, fullgraph=True)
    compiled(x).sum().backward()
    twin(x).sum().backward()
    assert_close(model[0].bias.grad, twin[0].bias.grad)
    with torch.no_grad():
        assert_close(compiled(x), model(x))
        model.load_state_dict(network(1).state_dict())
        assert_close(compiled(x), model(x))


def test_a_trace_follows_its_input_and_keeps_its_weights(x):
    model, twin = quantized(network())
    with torch.no_grad():
        traces = torch.export.export(model, (x,)).module(), make_fx(model)(x)
        del model
        gc.collect()
        for trace in traces:
            assert_close(trace(2 * x), twin(2 * x))


@torch.inference_mode()
def test_it_keeps_to_pytorchs_threads():
    model, _ = quantized(nn.Sequential(nn.Linear(1024, 1024)), "int8")
    usual = torch.get_num_threads()
    for threads in 1, 3, usual:
        torch.set_num_threads(threads)
        model(torch.ones(256, 1024))
        path = qkern.last_product_path()
        assert (path["threads"], path["activations"]) == (threads, "int8")


def test_it_starts_no_threads_beside_pytorchs():
    def threads_started():
        torch.set_num_threads(2)
        a.sum()  # starts this thread's team
        before = set(os.listdir("/proc/self/task"))
        model(a)
        assert qkern.last_product_path()["threads"] == 2
        return set(os.listdir("/proc/self/task")) - before

    model, _ = quantized(nn.Sequential(nn.Linear(1024, 1024)), "int8")
    a = torch.ones(256, 1024)
    with ThreadPoolExecutor(1) as fresh_thread:
        assert not fresh_thread.submit(threads_started).result()
