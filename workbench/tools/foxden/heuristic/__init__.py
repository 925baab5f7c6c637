"""Plans without a model, from the node's own vocabulary.

`scanner` cuts a question into tokens, `clauses` joins them into filters, and `reading` makes the plan.
"""

from workbench.tools.foxden.heuristic.reading import loosen, read

__all__ = ["loosen", "read"]
