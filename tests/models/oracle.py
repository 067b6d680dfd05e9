"""The formulas once more, in plain NumPy. Derivatives are by complex step, not by backprop."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import xlogy

ACTIVATIONS = {
    "linear": lambda z: z,
    "tanh": np.tanh,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "relu": lambda z: z * (z.real > 0),
    "softsign": lambda z: z / (1 + z * np.sign(z.real)),
    "exponential": np.exp,
    "softmax": lambda z: np.exp(z) / np.exp(z).sum(axis=1, keepdims=True),
}


@dataclass
class Net:
    x: np.ndarray
    targets: np.ndarray
    hidden: tuple = (4,)
    activation: str = "tanh"
    output: str = "linear"
    loss: str = "squared_error"
    shortcuts: bool = False
    l2: float = 0.0
    l1: float = 0.0
    row_weights: np.ndarray | None = None

    def layers(self, w):
        fan_in = self.x.shape[1]
        for units in (*self.hidden, self.targets.shape[1]):
            kernel, bias, w = np.split(w, [fan_in * units, (fan_in + 1) * units])
            yield kernel.reshape(fan_in, units), bias
            fan_in = fan_in + units if self.shortcuts else units
        assert not len(w)

    def outputs(self, w):
        *hidden, (last, last_bias) = self.layers(w)
        signal = self.x.astype(np.float64)
        for kernel, bias in hidden:
            units = ACTIVATIONS[self.activation](signal @ kernel + bias)
            signal = np.hstack([signal, units]) if self.shortcuts else units
        return ACTIVATIONS[self.output](signal @ last + last_bias)

    def mean_loss(self, w):
        y, t = self.outputs(w), self.targets
        if self.loss == "squared_error":
            terms = (t - y) ** 2 / 2
        elif self.loss == "absolute_error":
            terms = (t - y) * np.sign((t - y).real)
        elif self.loss == "poisson":
            terms = xlogy(t, t) - t * np.log(y) - t + y
        elif self.loss == "tweedie":
            p = 1.5
            terms = t ** (2 - p) / ((1 - p) * (2 - p)) - t * y ** (1 - p) / (1 - p) + y ** (2 - p) / (2 - p)
        else:
            terms = -t * np.log(y) - ((1 - t) * np.log(1 - y) if self.loss == "cross_entropy" else 0)
        return np.average(terms.sum(axis=1), weights=self.row_weights)

    def value(self, w):
        kernels = np.concatenate([kernel.ravel() for kernel, _ in self.layers(w)])
        penalty = self.l2 / 2 * np.sum(kernels**2) + self.l1 * np.sum(kernels * np.sign(kernels.real))
        return self.mean_loss(w) + penalty / len(self.x)

    def gradient(self, w):
        return np.array([self.value(w + 1e-30j * axis).imag / 1e-30 for axis in np.eye(len(w))])

    def hessian(self, w):
        return (
            np.array([self.gradient(w + axis) - self.gradient(w - axis) for axis in 1e-5 * np.eye(len(w))])
            / 2e-5
        )

    def gauss_newton(self, w):
        """The Fisher information of each loss's distribution, plus the penalty's curvature."""
        slopes = np.stack([self.outputs(w + 1e-30j * axis).imag / 1e-30 for axis in np.eye(len(w))], axis=2)
        y = self.outputs(w)
        power = {"squared_error": 0, "log_likelihood": 1, "poisson": 1, "tweedie": 1.5}
        precision = 1 / (y - y**2) if self.loss == "cross_entropy" else y ** -power[self.loss]
        return (
            np.einsum("rop,ro,roq->pq", slopes, precision, slopes) + self.l2 * np.diag(self.is_weight(w))
        ) / len(y)

    def is_weight(self, w):
        return np.concatenate([[1.0] * kernel.size + [0.0] * bias.size for kernel, bias in self.layers(w)])


class RescaledNet(Net):
    """The tabular network. The last column of `x` is a row in a table of 8 learned values for each."""

    def parts(self, w):
        """The variables before the inputs' scales, and last those scales' distance from 1."""
        inputs = self.x.shape[1] - 1 + 8
        layers = []
        for fan_in, units in pairwise((inputs, *self.hidden, self.targets.shape[1])):
            kernel, bias, w = np.split(w, [fan_in * units, (fan_in + 1) * units])
            layers.append((kernel.reshape(fan_in, units) / fan_in**0.5, 0.1 * bias))
        return layers, 0.3 * w[:-inputs].reshape(-1, 8), 6 * w[-inputs:]

    def outputs(self, w):
        layers, table, scales = self.parts(w)
        signal = np.hstack([self.x[:, :-1], table[self.x[:, -1].astype(int)]]) * (1 + scales)
        for kernel, bias in layers[:-1]:
            signal = ACTIVATIONS[self.activation](signal @ kernel + bias)
        return ACTIVATIONS[self.output](signal @ layers[-1][0] + layers[-1][1])

    def value(self, w):
        layers, table, scales = self.parts(w)
        squares = sum(np.sum(each**2) for each in (*(kernel for kernel, _ in layers), table, scales))
        return self.mean_loss(w) + self.l2 / 2 * squares / len(self.x)


def running_mean(path, momentum):
    return np.average(path, axis=0, weights=momentum ** np.arange(len(path))[::-1])


def sgd(net, w, epochs, learning_rate, momentum=0.0, nesterov=False, factor=lambda epoch: 1):
    v = 0 * w
    for epoch in range(epochs):
        step = learning_rate * factor(epoch) * net.gradient(w)
        v = momentum * v - step
        w = w + (momentum * v - step if nesterov else v)
    return w


def manhattan(net, w, epochs, learning_rate):
    for _ in range(epochs):
        w = w - learning_rate * np.sign(net.gradient(w))
    return w


def local_rates(net, w, epochs, learning_rate, increase=1.05, decrease=0.5):
    rates, p = learning_rate + 0 * w, 0 * w
    for _ in range(epochs):
        g = net.gradient(w)
        rates = rates * np.select([g * p > 0, g * p < 0], [increase, decrease], 1)
        w, p = w - rates * g, g
    return w


def rprop(net, w, epochs, variant, max_step=50):
    w, sizes, p, d, before = w.copy(), 0.01 + 0 * w, 0 * w, 0 * w, np.inf
    for _ in range(epochs):
        g, now = net.gradient(w), net.value(w)
        for i in range(len(w)):
            if g[i] * p[i] > 0:
                sizes[i] = min(sizes[i] * 1.2, max_step)
            elif g[i] * p[i] < 0:
                sizes[i] = max(sizes[i] * 0.5, 1e-6)
            if g[i] * p[i] >= 0 or variant == "rprop-":
                d[i] = -sizes[i] * np.sign(g[i])
            else:
                d[i] = -d[i] if variant == "rprop+" or (variant == "irprop+" and now > before) else 0
                g[i] = 0
        w, p, before = w + d, g, now
    return w


def quickprop(net, w, epochs, learning_rate, max_growth=1.75):
    p, d = 0 * w, 0 * w
    for _ in range(epochs):
        g = net.gradient(w)
        for i, last in enumerate(d.copy()):
            d[i] = last * g[i] / (p[i] - g[i]) if p[i] != g[i] else 0
            if abs(d[i]) > max_growth * abs(last) or (g[i] * p[i] > 0 and abs(g[i]) >= abs(p[i])):
                d[i] = max_growth * last
            if g[i] * last < 0 or last == 0:
                d[i] -= learning_rate * g[i]
        w, p = w + d, g
    return w


def damped(matrix):
    def solve(net, w, epochs, damping):
        for _ in range(epochs):
            moved = w - np.linalg.solve(matrix(net, w) + damping * np.eye(len(w)), net.gradient(w))
            assert net.value(moved) < net.value(w), "The first try must do, for the oracle to apply."
            w = moved
        return w

    return solve


def bold_driver(net, w, epochs, rate, momentum=0.0):
    """Also each epoch's rate, kept objective, and whether it was undone."""
    v, kept, history = 0 * w, net.value(w), []
    for _ in range(epochs):
        step = momentum * v - rate * net.gradient(w)
        value, used = net.value(w + step), rate
        if rejected := value - kept > 1e-4 * kept:
            v, rate = 0 * v, rate * 0.5
        else:
            w, v, rate, kept = w + step, step, rate * (1.05 if value < kept else 1), value
        history.append((used, kept, rejected))
    return w, np.array(history)
