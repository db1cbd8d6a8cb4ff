"""The certificates. They never import the solvers, even indirectly."""
