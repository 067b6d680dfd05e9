"""Takes the accidents of a process's history out of a TensorFlow graph, so that XLA knows it again on disk.

TensorFlow names the functions in a graph by a counter, as in `while_body_4711`, and XLA's digest of a program
includes those names. So a worker that had traced other jobs first would never find the programs of another.
Here each function is named by its place in the graph and by a digest of the whole graph instead.
docs/benchmarks.md says what this saves and what it costs.
"""

import re
from hashlib import blake2b
from itertools import chain

import tensorflow as tf


def named_by_content(graph: tf.compat.v1.GraphDef) -> tf.compat.v1.GraphDef:
    """Change the graph in place, so that it depends only on what it computes, and give it back."""
    graph.ClearField("debug_info")
    # The number at the end of a name tells the order of tracing, which is the same in every process.
    graph.library.function.sort(key=lambda each: int(each.signature.name.rpartition("_")[2]))
    for function in graph.library.function:
        for argument in function.signature.input_arg:
            argument.name = re.sub(r".*___(redundant_placeholder)", r"\1", argument.name)
        for node in function.node_def:
            # This names a custom gradient by the same counter. All gradients have been taken by now.
            node.attr.pop("_gradient_op_type", None)
    _rename_functions(graph, "function")
    # Within one process, two different functions must not share a name.
    digest = blake2b(graph.SerializeToString(deterministic=True), digest_size=16).hexdigest()
    _rename_functions(graph, f"function_{digest}")
    return graph


def _rename_functions(graph: tf.compat.v1.GraphDef, stem: str) -> None:
    functions = graph.library.function
    names = {each.signature.name: f"{stem}_{place}" for place, each in enumerate(functions)}
    for each in functions:
        each.signature.name = names[each.signature.name]
    for node in chain(graph.node, *(each.node_def for each in functions)):
        for attribute in node.attr.values():
            if attribute.HasField("func"):
                attribute.func.name = names[attribute.func.name]
