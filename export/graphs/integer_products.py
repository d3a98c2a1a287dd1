"""The encoder's products on int8 weights and 8-bit activations, with 32-bit sums."""

from dataclasses import replace

from earmark.export.graphs.graph import Graph, Node


def encoder_values(graph: Graph) -> set[str]:
    """Those that lead to an embedding, which is the one thing that listening brings to unit length."""
    embeddings = {node.outputs[0].name: node.outputs[0] for node in graph.nodes if node.kind == "LpNormalization"}
    return {node.outputs[0].name for node in Graph([], embeddings, graph.nodes).pruned().nodes}


def with_integer_products(graph: Graph) -> Graph:
    """An `IntegerProduct` takes floats, int8 weights and their scales, and rounds the floats as it runs."""
    encoder = encoder_values(graph)

    def changed(node: Node) -> Node:
        if node.kind != "MatMul" or node.outputs[0].fixed or node.outputs[0].name not in encoder:
            return node
        x, matrix = node.inputs
        if not (matrix.fixed and matrix.node and matrix.node.kind == "Dequantize"):
            return node
        return Node("IntegerProduct", [x, *matrix.node.inputs], node.outputs, {})

    return replace(graph, nodes=[*map(changed, graph.nodes)]).pruned()
