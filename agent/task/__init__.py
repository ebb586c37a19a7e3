"""The graph that carries out one task of a run."""
