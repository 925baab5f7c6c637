"""The LLM planner: the model is given the node's schema, and retries with the errors of its last plan."""

import dataclasses
import json
import re
from collections.abc import Sequence
from typing import Any

from workbench import models
from workbench.calls import log
from workbench.calls.secrets import mask
from workbench.display.tables import json_cell, text_table
from workbench.errors import AccessDenied, MaxRetriesExceeded, ModelError, ModelUnavailable, ServiceError
from workbench.models import Message, ModelSpec, prompts
from workbench.models.health import ollama_checks
from workbench.models.selection import check_access
from workbench.text import count, one_line, shorten
from workbench.tools.foxden.answers import Answer
from workbench.tools.foxden.configuration import AgentSection, Config
from workbench.tools.foxden.node.catalogue import Catalogue
from workbench.tools.foxden.node.client import timed
from workbench.tools.foxden.plan.plans import Plan
from workbench.tools.foxden.records import brief

_DEFAULT_MODELS = {"ollama": "llama3.1", "openai": "gpt-4o", "anthropic": "claude-sonnet-5-5"}
_UNLISTED = ("did", "graph", "schema", "parameters", "result", "process", "parent_did")
_SCHEMA_CHARACTERS = 8000  # so that the prompt fits a small local model, however large the node
_SUMMARISED_ROWS = 30


def choose(config: Config, model: str | None) -> ModelSpec | None:
    """The model that plans: the one named, else the configured one, else the default. None is heuristic mode."""
    agent = config.agent
    if model and model.strip().lower() == "heuristic":
        return None
    if model and not (agent.mode == "ollama" and model.lower() in ("llama", "mistral")):
        spec = models.resolve(model)
    elif agent.mode in (None, "heuristic"):
        if agent.mode or not models.available():
            return None
        spec = models.resolve()
    else:
        spec = _configured(agent, {"llama": "llama3.1", "mistral": "mistral"}.get((model or "").lower()))
    if "num_ctx" in agent.model_fields_set and spec.provider == "ollama":
        spec = dataclasses.replace(spec, context_tokens=agent.num_ctx)
    check_access(spec)
    return spec


def _configured(agent: AgentSection, name: str | None) -> ModelSpec:
    provider, url = str(agent.mode), agent.base_url.rstrip("/")
    if provider == "openai" and url.count("/") == 2:  # a bare host
        url += "/v1"
    return models.resolve(
        ModelSpec(
            provider,
            name or agent.model or _DEFAULT_MODELS[provider],
            url=url or None,
            key=agent.api_key or None,
            context_tokens=agent.num_ctx if provider == "ollama" else 0,
            timeout=agent.timeout_seconds,
        )
    )


def check_ollama(spec: ModelSpec) -> None:
    """Tell how Ollama is doing, and raise if it cannot answer."""
    for check in ollama_checks(spec):
        if check.status == "failed":
            raise ModelUnavailable(f"{check.detail} Heuristic mode needs no model.")
        log.info(f"{check.name}: {check.detail}")


class Planner:
    """Answers one question. `trace` gets its `attempts` and `llm_calls`, and `plan` is the last that was valid."""

    def __init__(self, spec: ModelSpec, agent: AgentSection, trace: dict[str, Any]) -> None:
        self._spec, self._agent, self._trace = spec, agent, trace
        self.plan: Plan | None = None

    def answer(self, question: str, catalogue: Catalogue, earlier: Sequence[tuple[str, Plan]]) -> Answer:
        messages = [
            Message(
                "system",
                prompts.render("foxden/plan", total=len(catalogue.datasets), fields=_schema(catalogue)),
            )
        ]
        for asked, plan in earlier:
            messages += [
                Message("user", asked),
                Message("assistant", json.dumps(plan.to_dict(), ensure_ascii=False)),
            ]
        messages.append(Message("user", question))
        retries = max(self._agent.max_retries, 0)
        while True:
            self._trace["attempts"] += 1
            reply = self._complete(messages, json_mode=True)
            messages.append(Message("assistant", shorten(reply, 4000)))
            try:
                answer = self._execute(question, reply)
                break
            except AccessDenied:
                raise  # no plan can mend that
            except (ValueError, ServiceError) as error:
                if self._trace["attempts"] > retries:
                    raise _given_up(error, self._trace["attempts"]) from None
                log.info(f"The plan failed, and goes back to the model: {error}")
                messages.append(
                    Message("user", prompts.render("foxden/retry", problem=shorten(str(error), 1500)))
                )
        if answer.tables and answer.table.empty and self._trace["attempts"] <= retries:
            return dataclasses.replace(answer, suggestion=self._loosened(question, messages))
        return self._summarised(answer) if self._agent.summarize and not answer.table.empty else answer

    def _execute(self, question: str, reply: str) -> Answer:
        self.plan = Plan.read(models.extract_json(reply))
        return Answer(question, self.plan, [call.run() for call in self.plan.calls])

    def _loosened(self, question: str, messages: list[Message]) -> Answer | None:
        self._trace["attempts"] += 1
        try:
            reply = self._complete(
                [*messages, Message("user", prompts.render("foxden/loosen"))], json_mode=True
            )
            looser = self._execute(question, reply)
        except (ValueError, ServiceError, ModelError) as error:
            log.info(f"There is no suggestion: {error}")  # the empty answer stands
            return None
        return (
            None
            if looser.table.empty
            else Answer(question, Plan("query", looser.plan.calls if looser.plan else []), looser.tables)
        )

    def _summarised(self, answer: Answer) -> Answer:
        names = [name for call in (answer.plan.calls if answer.plan else []) for name in call.arguments]
        tables = [text_table(brief(table, names), _SUMMARISED_ROWS) for table in answer.tables]
        prompt = prompts.render(
            "foxden/summary",
            question=answer.question,
            headline=answer.headline,
            tables=tables,
            notes=answer.notes,
        )
        try:
            return dataclasses.replace(answer, summary=self._complete([Message("user", prompt)]).strip())
        except ModelError as error:
            return dataclasses.replace(answer, remarks=[f"There is no summary: {error}"])

    def _complete(self, messages: list[Message], json_mode: bool = False) -> str:
        spec, agent = self._spec, self._agent
        sent = [{"role": message.role, "content": mask(message.text)} for message in messages]
        entry = {
            "provider": spec.provider,
            "model": spec.name,
            "url": mask(spec.url),
            "request_messages": sent,
            "response": "",
        }
        self._trace["llm_calls"].append(entry)
        # Only a limit that the user set: thinking counts toward it, and would use up the default.
        limited = spec.provider != "openai" and "max_tokens" in agent.model_fields_set
        with timed(entry):
            entry["response"] = reply = models.complete(
                messages,
                model=spec,
                json_mode=json_mode,
                soft_temperature=agent.temperature if agent.temperature >= 0 else None,
                max_tokens=agent.max_tokens if limited else None,
            )
        return reply


def _given_up(error: Exception, attempts: int) -> Exception:
    if isinstance(error, ServiceError):
        return error
    return MaxRetriesExceeded(
        f"The model gave no usable plan in {count(attempts, 'attempt')}. The last problem: {error} "
        "Reword the question, or use heuristic mode."
    )


def _schema(catalogue: Catalogue) -> list[str]:
    """A line for each field: its type, how many datasets have it, and its range or commonest values."""
    columns = [
        c
        for c in catalogue.columns.values()
        if c.rows and c.name not in _UNLISTED and not re.search("sha256|location", c.name)
    ]
    wordy = sum(column.kind == "text" and len(column.rows) > 10 for column in columns)
    lines = []
    for column in columns:
        if column.kind in ("number", "date"):
            values = f"{json_cell(min(column.rows))} to {json_cell(max(column.rows))}"
        else:
            commonest = sorted(column.rows, key=lambda value: -len(column.rows[value]))[:80]
            listed = json.dumps(
                [one_line(v, 60) if isinstance(v, str) else v for v in commonest], ensure_ascii=False
            )
            values = one_line(listed, _SCHEMA_CHARACTERS // (wordy + 2))
        lines.append(
            f"{column.name} ({column.kind}, in {len(column.present)} datasets, {len(column.rows)} values): {values}"
        )
    return lines
