"""Values of torch: pairs that differ, and pairs that do not. NumPy need not be installed."""

import copy

import torch
from judging import report

torch.manual_seed(0)
NOISE = torch.randn(300_000)
MODEL = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4))
BATCH = torch.randn(8, 4)


def with_gradient(factor):
    weights = torch.ones(3, requires_grad=True)
    (weights * factor).sum().backward()
    return weights


def model_after(change):
    model = copy.deepcopy(MODEL)
    change(model)
    return model


def backward(factor):
    return model_after(lambda model: (model[0](BATCH) * factor).sum().backward())


def optimizer_after(factor):
    weights = with_gradient(factor)
    optimizer = torch.optim.Adam([weights], lr=0)
    optimizer.step()
    return optimizer


def sparse(indices, values):
    return torch.sparse_coo_tensor([indices], values, (10**12,), check_invariants=False)


TRAINED = model_after(lambda model: model(BATCH))
SHIFTED = model_after(lambda model: model[0].bias.data.add_(0.1))

CHANGED = {
    "one item of many": (NOISE.index_fill(0, torch.tensor(123_456), 7.0), NOISE),
    "bfloat16": (NOISE.bfloat16() * 1.1, NOISE.bfloat16()),
    "the dtype": (torch.ones(3).half(), torch.ones(3)),
    "a scalar": (torch.tensor(1.001), torch.tensor(1.0)),
    "a conjugate": (torch.tensor([1 + 1j]).conj(), torch.tensor([1 + 1j])),
    "an expanded view": (torch.ones(1).expand(5), torch.zeros(5)),
    "a gradient": (with_gradient(2), with_gradient(3)),
    "no gradient": (torch.ones(3, requires_grad=True), with_gradient(3)),
    "detached": (with_gradient(1).detach() * 2, with_gradient(1) * 2),
    "a sparse value": (sparse([5], [1.0]), sparse([5], [2.0])),
    "a sparse place": (sparse([5], [1.0]), sparse([6], [1.0])),
    "compressed rows": ((torch.eye(3) * 2).to_sparse_csr(), torch.eye(3).to_sparse_csr()),
    "a buffer": (TRAINED, MODEL),
    "a weight": (SHIFTED, MODEL),
    "a model's gradients": (backward(2), backward(3)),
    "the training mode": (copy.deepcopy(MODEL).eval(), MODEL),
    "a lost bias": (model_after(lambda model: setattr(model[0], "bias", None)), MODEL),
    "a lost layer": (MODEL[:1], MODEL),
    "a state dict": (TRAINED.state_dict(), MODEL.state_dict()),
    "an optimizer's state": (optimizer_after(2), optimizer_after(3)),
    "the indices of a maximum": (torch.tensor([1, 0]).max(0), torch.tensor([0, 1]).max(0)),
    "a distribution": (torch.distributions.Normal(0.0, 1.0), torch.distributions.Normal(0.0, 2.0)),
    "a dtype itself": (torch.float16, torch.float32),
    "beside a meta tensor": ([torch.ones(1, device="meta"), 2.0], [torch.ones(1, device="meta"), 7.5]),
    "the shape of a meta tensor": (torch.ones(2, device="meta"), torch.ones(3, device="meta")),
}

SAME = {
    "rounding": (NOISE * (1 + 1e-6), NOISE),
    "bfloat16 rounding": ((NOISE * 1.002).bfloat16(), NOISE.bfloat16()),
    "a float16 scalar": (torch.tensor(0.3003).half(), torch.tensor(0.3).half()),
    "not contiguous": (BATCH.t().contiguous().t(), BATCH),
    "not coalesced": (sparse([5, 5, 7], [1.0, 1.0, 0.0]), sparse([5], [2.0])),
    "a hook": (model_after(lambda model: model.register_forward_hook(print)), MODEL),
    "a private field more": (model_after(lambda model: setattr(model, "_is_initialised", True)), MODEL),
}

report(CHANGED, SAME)
