"""Every limit of the server. docs/serving.md states them."""

BODY_BYTES = 2_000_000
BODY_SECONDS = 30.0  # for a body to arrive
CONNECTIONS = 500
CALLS = 100  # questions and tool calls at work at once
RUNS = 2  # of which research runs, each with a kernel
RESULT_CHARACTERS = 100_000  # of one MCP result as JSON, or of one chat answer
PAGE_ROWS = 1000
LOG_BYTES = 5_000_000
OLD_LOGS = 3
