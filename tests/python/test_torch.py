"""PyTorch's tensors, models and autograd, on the host device and on a GPU."""

import warnings

import numpy as np
import pytest

import xferkit as xk

torch = pytest.importorskip("torch")


def place(tensors, value):
    return value if tensors.device else value.cuda()


def test_a_state_dict_goes_there_and_back(tensors):
    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8), *(torch.nn.Linear(8, 8) for _ in "ab")
    ).to(memory_format=torch.channels_last)
    model[3].weight = model[2].weight
    state = model.state_dict()
    there = xk.to_device(state, dtype=torch.bfloat16, **tensors.options)
    back = xk.to_host(there, torch, torch.float32, context=tensors.context)
    assert back._metadata == state._metadata
    assert back["2.weight"] is back["3.weight"]
    for name, tensor in state.items():
        rounded = tensor.bfloat16().float() if tensor.is_floating_point() else tensor
        assert (back[name].dtype, back[name].stride()) == (tensor.dtype, tensor.stride())
        assert torch.equal(back[name], rounded)
    xk.copy(back, state, context=tensors.context)
    assert torch.equal(model[0].bias, back["0.bias"])


def test_every_element_type_moves(tensors):
    kinds = {each for each in vars(torch).values() if isinstance(each, torch.dtype)}
    raw = torch.arange(64, dtype=torch.uint8) % 2
    for kind in (each for each in kinds if not str(each).startswith("torch.q")):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Some are experimental.
            there = xk.to_device(raw.view(kind), **tensors.options)
            back = xk.to_host(there, torch, context=tensors.context)
        assert there.dtype == back.dtype == kind
        assert torch.equal(back.view(torch.uint8), raw)


def test_a_tensor_without_memory_of_its_own_is_refused(tensors):
    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *_):
            raise NotImplementedError

    wrapper = torch.Tensor._make_wrapper_subclass(Wrapper, (900,), (1,), 100)
    freed, shrunk = (place(tensors, torch.ones(1000))[100::2] for _ in range(2))
    freed.untyped_storage().resize_(0)
    shrunk.untyped_storage().resize_(3000)
    for unfit in (wrapper, freed, shrunk):
        with pytest.raises((TypeError, ValueError), match=r"wraps|freed"):
            xk.to_host(unfit, context=tensors.context)
    with pytest.raises(TypeError, match="no plain memory"):
        torch.vmap(lambda row: xk.to_host(row, context=tensors.context))(torch.ones(2, 3))


def test_gradients_flow_through_a_move(tensors):
    weights = torch.ones(4, requires_grad=True)
    there = xk.to_device({"a": weights, "b": weights}, dtype=torch.float64, **tensors.options)
    back = xk.to_host(there["a"] * 2 + there["b"], torch, context=tensors.context)
    back.mul_(2).sum().backward()
    assert torch.equal(weights.grad, torch.full((4,), 6.0))
    with torch.no_grad():
        assert not xk.to_device(weights, **tensors.options).requires_grad
    for joined in ([weights, weights], xk.take(weights, [1])):
        with pytest.raises(ValueError, match="no gradient"):
            xk.to_device(joined, **tensors.options)


def test_between_runs_is_as_in_the_caller_s_loop(tensors):
    seen = set()

    def surroundings():
        return torch.is_grad_enabled(), tensors.device or torch.cuda.current_stream().cuda_stream

    options = {"plans": ["pinned"], "between_runs": lambda: seen.add(surroundings())}
    xk.tune(lambda x: x + 1, torch.randn(1000, 8), **options, **tensors.options)
    assert seen == {surroundings()}


def test_a_model_is_checked_again_in_training_mode(tensors):
    model = place(tensors, torch.nn.BatchNorm1d(64, momentum=0))
    x = torch.randn(20_000, 64) + torch.arange(20_000)[:, None]
    for training in (False, True):
        model.train(training)
        got = xk.map(model, x, **tensors.options)
        torch.testing.assert_close(got, model(place(tensors, x)).cpu(), atol=1e-3, rtol=1e-3)
        assert not got.requires_grad


def test_the_check_leaves_statistics_and_the_random_state_alone(tensors):
    model = place(tensors, torch.nn.Sequential(torch.nn.BatchNorm1d(8), torch.nn.Dropout()))
    x, results = torch.randn(1000, 8), []
    for count in (1, 2):
        torch.manual_seed(0)
        results.append(xk.map(model, x, **tensors.options))
        assert model[0].num_batches_tracked == count
    assert torch.equal(*results)


class Pipeline:
    def __init__(self, *models):
        self.models = list(models)

    def predict(self, x):
        return self.models[0](x)


def test_a_model_is_followed_through_attributes_lists_and_layers(tensors):
    model = place(tensors, torch.nn.Sequential(torch.nn.BatchNorm1d(64, momentum=0))).eval()
    x = torch.randn(20_000, 64) + torch.arange(20_000)[:, None] / 1000
    xk.map(Pipeline(model).predict, x, **tensors.options)
    model[0].train()
    for each in (model, torch.nn.Softmax(0)):
        options = {"plan": "pipelined:chunk=1MiB", **tensors.options}
        got = xk.map(Pipeline(each).predict, x, **options)
        assert model[0].num_batches_tracked == (1 if each is model else 2)
        torch.testing.assert_close(got, each(place(tensors, x)).cpu(), atol=1e-5, rtol=1e-2)


def test_a_data_loader_is_prefetched(tensors):
    x, labels = torch.randn(100, 8), torch.arange(100)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, labels), 32)
    batches = list(xk.prefetch(loader, **tensors.options))
    assert torch.equal(torch.cat([each for each, _ in batches]).cpu(), x)
    assert torch.equal(torch.cat([each for _, each in batches]).cpu(), labels)


def test_an_offloaded_tensor_is_free_at_once_and_arrives_whole(gpu):
    for stream in (torch.cuda.current_stream(), torch.cuda.Stream()):
        before = torch.cuda.memory_allocated()
        torch.cuda._sleep(100_000_000)
        saved = xk.to_host(torch.ones(1 << 22, device="cuda"), stream=stream)
        assert torch.cuda.memory_allocated() == before
        torch.zeros(1 << 22, device="cuda")
        stream.synchronize()
        assert np.all(saved == 1)


def test_a_stream_that_torch_was_lent_outlives_its_context(gpu, python):
    program = """
        import gc, torch
        scale = torch.full((1,), 2.0).pin_memory()
        y = xk.map(lambda x: x * scale.cuda(non_blocking=True), torch.ones(1 << 22),
                   context=xk.Context(0))
        gc.collect()
        del scale
        torch.cuda.empty_cache()
        print(int(y.sum()) >> 22)
    """
    assert python(program, PYTORCH_ALLOC_CONF="expandable_segments:True") == "2"
