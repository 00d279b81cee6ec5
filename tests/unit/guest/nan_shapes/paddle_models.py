from tests.unit.guest.nan_shapes import Shape, no_bug

OPENING = "import paddle\nfrom paddle import nn\n"


def training(layer, zeros_in_step, optimizer="SGD"):
    return f"""
class Layer(nn.Layer):
    def forward(self, x):
        return {layer}  # origin
model = nn.Sequential(nn.Linear(3, 3, bias_attr=False), nn.Sequential(Layer()), nn.Linear(3, 1))
optimizer = paddle.optimizer.{optimizer}(learning_rate=0.01, parameters=model.parameters())
for step in range(1, 7):
    x = paddle.randn([4, 3]) * float(step != {zeros_in_step})
    loss = model(x).pow(2).mean()
    optimizer.clear_grad()
    loss.backward()
    optimizer.step()
"""


SHAPES = {
    "a division": Shape(training("x / x.abs()", 4), "reproduced", "/", 4, "1.0", 4),
    "a gradient": Shape(training("x.pow(2).sqrt() + 1", 3, "AdamW"), "reproduced", "sqrt", 3, "1.0", 3),
    "a mask": no_bug(training("nn.functional.softmax(x + paddle.to_tensor([0, 0, float('-inf')]))", 0)),
}
