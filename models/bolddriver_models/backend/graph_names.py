"""Takes the accidents of a process's history out of a TensorFlow graph, so that another process can use it.

TensorFlow names the functions in a graph by a counter, as in `while_body_4711`, and XLA's digest of a program
includes those names. So a worker that had traced other jobs first would never find the programs of another.
And two graphs from disk could bring different functions of one name. Here each function is named by a digest
of its content instead. That saves about 1.6 s for each program that is found, and costs up to 0.4 s for a
new one.
"""

import re
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b

import tensorflow as tf


def named_by_content(graph: tf.compat.v1.GraphDef) -> tf.compat.v1.GraphDef:
    """Change the graph in place, so that it depends only on what it computes, and give it back."""
    graph.ClearField("debug_info")
    functions = {each.signature.name: each for each in graph.library.function}

    @cache
    def renamed(name: str) -> str:
        """Rename a function after those that it calls, whose names are a part of its content."""
        function = functions[name]
        for argument in function.signature.input_arg:
            argument.name = re.sub(r".*___(redundant_placeholder)", r"\1", argument.name)
        for node in function.node_def:
            # This names a custom gradient by the same counter. All gradients have been taken by now.
            node.attr.pop("_gradient_op_type", None)
        rename_callees(function.node_def)
        function.signature.name = ""
        digest = blake2b(function.SerializeToString(deterministic=True), digest_size=16).hexdigest()
        function.signature.name = f"function_{digest}"
        return function.signature.name

    def rename_callees(nodes: Iterable[tf.compat.v1.NodeDef]) -> None:
        for node in nodes:
            for attribute in node.attr.values():
                if attribute.HasField("func"):
                    attribute.func.name = renamed(attribute.func.name)

    rename_callees(graph.node)
    # Equal functions now have one name, and only one of them may stay.
    distinct = {renamed(name): function for name, function in functions.items()}
    graph.library.ClearField("function")
    graph.library.function.extend(distinct[name] for name in sorted(distinct))
    return graph
