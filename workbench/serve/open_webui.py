"""
title: Workbench
description: Passes each question to a running `workbench serve`.
license: Apache-2.0
"""

# Paste this into Open WebUI under Admin Panel > Functions. It needs nothing that Open WebUI lacks.

from typing import Any

import httpx
from pydantic import BaseModel, Field


class Pipe:
    class Valves(BaseModel):
        URL: str = Field(default="http://localhost:8000", description="Where `workbench serve` listens.")
        TOKEN: str = Field(default="", description="The server's WORKBENCH_SERVE_TOKEN, if it has one.")
        MODEL: str = Field(
            default="workbench", description="One of its /v1/models; `workbench` is its default."
        )
        TIMEOUT: float = Field(default=900, description="Seconds to wait for an answer.")

    def __init__(self) -> None:
        self.valves = self.Valves()

    async def pipe(
        self,
        body: dict[str, Any],
        __user__: dict[str, Any] | None = None,
        __chat_id__: str | None = None,
        __task__: str | None = None,
    ) -> str:
        valves = self.valves
        url = f"{valves.URL.strip().rstrip('/').removesuffix('/v1')}/v1/chat/completions"
        headers = {"Authorization": f"Bearer {valves.TOKEN.strip()}"} if valves.TOKEN.strip() else {}
        request = {
            "model": valves.MODEL,
            "messages": body.get("messages", [])[-41:],  # the server reads no more
            "metadata": {"chat_id": __chat_id__, "user_id": (__user__ or {}).get("id"), "task": __task__},
        }
        try:
            async with httpx.AsyncClient(timeout=valves.TIMEOUT) as client:
                reply = (await client.post(url, json=request, headers=headers)).json()
            if "error" in reply:
                return f"Workbench gave no answer. {reply['error']['message']}"
            return str(reply["choices"][0]["message"]["content"])
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError) as error:
            return (
                f"Workbench gave no answer ({type(error).__name__}). "
                "Check that `workbench serve` is running, and this function's URL."
            )
