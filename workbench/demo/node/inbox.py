"""The stand-in node's notification service."""

import datetime
import json
import uuid
from typing import Any

from workbench.demo.services import Request, Response

NOT_FOUND = Response("404 page not found\n", 404)
_COLLECTION = {"@context": "https://www.w3.org/ns/activitystreams", "@type": "OrderedCollection"}


def linked_data(value: Any, status: int = 200, **headers: str) -> Response:
    return Response(json.dumps(value), status, "application/ld+json", headers)


def respond(inbox: list[dict[str, Any]], request: Request, path: list[str]) -> Response:
    """Answer a request for `/inbox/<path>`."""
    item = next((item for item in inbox if [item["id"]] == path[:1]), None)
    match request.method, path:
        case "POST", []:
            return _receive(inbox, request)
        case "GET", []:
            wanted = request.query.get("type")
            items = [item for item in inbox if not wanted or wanted in (item["type"] or [])]
            listed = items or (None if wanted else [])
            return linked_data({**_COLLECTION, "totalItems": len(items), "orderedItems": listed})
        case "GET", ["stats"]:
            seen = sum(item["acknowledged"] for item in inbox)
            return Response.json({"total": len(inbox), "acknowledged": seen, "pending": len(inbox) - seen})
        case "GET", [_] if item:
            return linked_data(item)
        case "POST", [_, "ack"] if item:
            item["acknowledged"] = True
            return Response.json({"id": item["id"], "status": "acknowledged"})
    return NOT_FOUND


def _receive(inbox: list[dict[str, Any]], request: Request) -> Response:
    if request.headers.get("content-type") not in ("application/ld+json", "application/json"):
        return Response("Content-Type must be application/ld+json\n", 415)
    try:
        message = json.loads(request.body)
    except ValueError:
        message = None
    if not isinstance(message, dict):
        return Response("invalid JSON body\n", 400)
    types, name = message.get("@type"), uuid.uuid4().urn
    inbox.append(
        {
            "id": name,
            "receivedAt": datetime.datetime.now(datetime.UTC).isoformat(),
            "type": [types] if isinstance(types, str) else types,
            **{key: message[key] for key in ("actor", "target", "object") if key in message},
            "rawBody": message,
            "acknowledged": False,
        }
    )
    return linked_data({"id": name}, 201, Location=f"/inbox/{name}")
