from tests.support.services import monitor, node, services  # noqa: F401
