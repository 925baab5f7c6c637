"""The rule-based (heuristic) planner, which needs no model and uses the node's own vocabulary.

`scanner` cuts a question into tokens, `unknown_words` settles those that it could not place, `clauses` joins them
into filters, and `parser` makes the plan.
"""

from workbench.tools.foxden.plan.by_rules.parser import loosen, read

__all__ = ["loosen", "read"]
