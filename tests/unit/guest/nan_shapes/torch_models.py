from tests.unit.guest.nan_shapes import Shape, no_bug

OPENING = "import torch, torch._dynamo\nfrom torch import nn\n"


def training(layer, steps=6, batch="pass", update="loss.backward(); optimizer.step()", before=""):
    return f"""
class Layer(nn.Module):
    def forward(self, x):
        return {layer}  # origin
model = nn.Sequential(nn.Linear(3, 3, bias=False), nn.Sequential(Layer()), nn.Linear(3, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
{before}
for step in range(1, {steps} + 1):
    x = torch.randn(4, 3)
    {batch}
    loss = model(x).pow(2).mean()
    optimizer.zero_grad()
    {update}
"""


ZEROS = "x[0] *= step != {}"
MASKED = "x.masked_fill(x == 0, float('-inf')).softmax(-1)"
SCALER = "scaler = torch.amp.GradScaler('cpu', init_scale=2.0**127)"
SCALED = (
    "scaler.scale(loss * 1000).backward(); scaler.unscale_(optimizer); "
    "print(loss, nn.utils.clip_grad_norm_(model.parameters(), 1)); scaler.step(optimizer); scaler.update()"
)
BY_HAND = "(loss * 1e30 * 1e30).backward(); print('gradient', model[2].weight.grad.norm())"
SHAPES = {
    "a row that is all masked": Shape(training(MASKED, batch=ZEROS.format(4)), "reproduced", "softmax", 4, "1.0", 4),
    "a gradient in the last step": Shape(
        training("x.abs().sqrt()", batch=ZEROS.format(6)), "reproduced", "sqrt", 6, "1.0", 6
    ),
    "a late step": Shape(training("x.abs().sqrt()", 120, ZEROS.format(90)), "reproduced", "sqrt", 90, "1.0", 90),
    "an update by hand": Shape(
        training("x.abs().sqrt()", 2, ZEROS.format(2), "loss.backward(); model[0].weight.data -= model[0].weight.grad"),
        op="sqrt",
        step=2,
    ),
    "the optimizer's own division": Shape(
        "w = nn.Parameter(torch.ones(2))\noptimizer = torch.optim.Adam([w], eps=0)\n"
        "w[0].backward()\noptimizer.step()  # origin",
        op="addcdiv",
        step=1,
    ),
    "inside a library's layer": Shape(
        "model = nn.Sequential(nn.LayerNorm(2, eps=0))\nout = model(torch.ones(1, 2))  # origin\n"
        "print(out.sum().item())",
        layer="0",
    ),
    "missing data that is not handled": Shape(
        "x = torch.ones(2, 2)\nx[0, 0] = float('nan')  # origin\nnn.Linear(2, 1)(x).sum().backward()", step=1
    ),
    "from NumPy": Shape(
        "import numpy as np\nx = np.ones(2) / np.zeros(2)  # origin\n"
        "nn.Linear(2, 1)(torch.tensor(x).float()).sum().backward()",
        op="/",
    ),
    "a compiled model": Shape(
        training(MASKED, batch=ZEROS.format(4), before="model = torch.compile(model, backend='eager')"),
        op="softmax",
        layer="1.0",
    ),
    "a compiled step": Shape(
        training(
            MASKED,
            batch=ZEROS.format(4),
            before="update = torch.compile(lambda loss: (loss.backward(), optimizer.step()), backend='eager')",
            update="update(loss)",
        ),
        op="softmax",
    ),
    "a gradient penalty": Shape(
        training(
            "x.abs().sqrt()",
            batch=ZEROS.format(4),
            update="torch.autograd.grad(loss, model[2].bias, create_graph=True); loss.backward(); optimizer.step()",
        ),
        op="sqrt",
        step=4,
    ),
    "a printed one that follows harmless ones": Shape(
        training("x", batch="print(torch.tensor(-torch.inf) if step < 6 else torch.zeros(()).log())  # origin"),
        op="log",
    ),
    "a mask and missing data": no_bug(training(MASKED, batch="x[0, 0] = torch.nan; print(x); x = x.nan_to_num()")),
    "a mask that is a weight": no_bug(
        "w = nn.Parameter(torch.tensor([0.0, 1.0, -torch.inf]))\noptimizer = torch.optim.SGD([w], lr=0.1)\n"
        "w.softmax(0)[0].backward()\noptimizer.step()\nprint(w)"
    ),
    "a scaler's skipped steps": no_bug(training("x", update=SCALED, before=SCALER)),
    "a loss that is scaled by hand": no_bug(training("x", update=BY_HAND)),
    "a NaN loss under a scaler": Shape(training("x / 0 * 0", update=SCALED, before=SCALER), op="div", step=1),
}
