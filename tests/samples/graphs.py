def graph(labels, *edges):
    """A graph from its nodes' letters, and edges written like "0-1" or "0=1"."""
    return {
        "node_labels": list(labels),
        "edges": [[int(edge[0]), int(edge[2])] for edge in edges],
        "edge_labels": [edge[1] for edge in edges],
    }


GRAPHS = [
    graph("CCO", "0-1", "1-2"),
    graph("OCC", "0-1", "1-2"),
    graph("CCO", "0-1", "1=2"),
    graph("CCC", "0-1", "1-2", "0-2"),
    graph("CCC", "0-1", "1-2"),
    graph("NCCN", "0-1", "1=2", "2-3"),
    graph("CCCCCC", "0-1", "1=2", "2-3", "3=4", "4-5", "0=5"),
    graph("CNOO", "0-1", "1=2", "1-3"),
    graph("CCOO", "0-1", "2=3"),
    graph("CC", "0-0"),
    graph("S"),
    graph(""),
]

SAMPLES = dict.fromkeys(
    ["mcs", "graph_edit", "substructure", "wl_kernel", "shortest_path_kernel", "random_walk_kernel"], ({}, GRAPHS)
)
