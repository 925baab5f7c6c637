"""HTTP for tools and models: the client, its cancellable transport, and the retry loop."""

from workbench.calls.http.client import Client, Response

__all__ = ["Client", "Response"]
