"""The Ask panel: one conversation over every route."""

import ipywidgets as w

from workbench import routing
from workbench.calls.secrets import mask
from workbench.conversations import Conversation
from workbench.demo.monitor import EXAMPLE_JOBS
from workbench.display.html import notice, pill, prose, record, tag
from workbench.display.listing import Listing
from workbench.routing import Answer, routes
from workbench.routing.panda import FullListing
from workbench.text import one_line, shorten
from workbench.tools import foxden, pandawms
from workbench.tools.foxden.records import brief
from workbench.ui import actions, panda_html, parts, sources
from workbench.ui.frame import Frame, Panel
from workbench.ui.table import Table
from workbench.ui.work import Work

_EXAMPLES = ["What is JEDI?", "What does pilot error 1150 mean?"]
_DEMO_EXAMPLES = [
    f"Why did job {EXAMPLE_JOBS['stage-out']} fail?",
    "Which datasets were taken at beamline 3a?",
]
_ALLOWED = ["files", "download"]  # a run is started from Research, and a write confirmed in FOXDEN
_SHOWN_EXCHANGES = 30


class Ask(Panel):
    def __init__(self, frame: Frame) -> None:
        self.question = parts.Line(
            "Ask about the documentation, a PanDA job or task, or FOXDEN datasets", self.ask
        )
        self._route = w.Dropdown(options=[("any route", ""), *((route, route) for route in routes.table())])
        self._conversation, self._work = Conversation(), Work()
        self._exchanges = parts.column(classes="wb-exchanges")
        self._empty = parts.examples(
            "Ask anything",
            "Each answer says which route gave it, and cites its sources. The last two examples use the demo services.",
            {**parts.each(self._run_example, _EXAMPLES), **parts.each(self._run_example, _DEMO_EXAMPLES)},
        )
        self._new = parts.button("New conversation", self.clear, "wb-hidden")
        asking = parts.row(
            self.question, self._route, parts.button("Send", self.ask, "wb-primary"), self._new
        )
        super().__init__(
            frame,
            self._empty,
            parts.column(self._exchanges, classes="wb-scroller wb-tall"),
            self._work,
            asking,
        )

    def _run_example(self, question: str) -> None:
        if question not in _DEMO_EXAMPLES or self.frame.use_demo(True):
            self.question.value = question
            self.ask()

    def clear(self) -> None:
        self._work.cancel()
        self._conversation = Conversation()
        parts.replace(self._exchanges)
        parts.reveal(self._empty)
        parts.reveal(self._new, False)

    def ask(self) -> None:
        question, route = self.question.value.strip(), self._route.value or None
        if self._work.is_busy:
            self._work.say(notice("The last question is still being answered. Wait for it, or cancel it."))
            return
        conversation, self.question.value = self._conversation, ""

        def answer() -> Answer:
            try:
                return routing.ask(question, conversation, self.frame.model, route=route, allow=_ALLOWED)
            except Exception:
                self.question.value = question
                raise

        words = f"Answering “{one_line(question, 80)}”…"
        self._work.start(words, answer, lambda found: self._show(question, found))

    def _show(self, question: str, answer: Answer) -> None:
        shown = [parts.Html(tag("div", "wb-said", shorten(question, 2_000)))]
        shown.append(
            parts.Html(
                tag("div", "wb-meta", pill(answer.route, "bad" if answer.failed else "info"), answer.reason)
            )
        )
        if answer.route == "research":
            hand_over = parts.button("Take it to Research", lambda: self.frame.research().propose(question))
            shown += [parts.Html("This needs the agent to write and run code."), parts.row(hand_over)]
        else:
            task = f"Investigate further this answer to “{one_line(question, 300)}”."
            shown += [
                *_body(answer),
                actions.Actions(self.frame).offer(answer, "answer", answer.python, task),
            ]
        earlier = self._exchanges.children[1 - _SHOWN_EXCHANGES :]
        parts.replace(self._exchanges, *earlier, parts.column(*shown, classes="wb-exchange"))
        self._work.say("")
        parts.reveal(self._empty, False)
        parts.reveal(self._new)


def _body(answer: Answer) -> list[w.Widget]:
    if answer.failed:
        return [parts.Html(notice(answer.text, "bad"))]
    shown: list[w.Widget] = [
        widget
        for part in answer.parts
        for widget in _part(answer.result if _is_whole(part, answer) else part)
    ]
    if answer.sources and not isinstance(
        answer.result, pandawms.Diagnosis
    ):  # which shows its evidence itself
        shown.append(parts.Html(parts.section("Sources", sources.listed(answer.sources))))
    return [*shown, parts.Html(parts.notes(map(mask, answer.notices)))]


def _is_whole(part: object, answer: Answer) -> bool:
    return isinstance(part, FullListing) and isinstance(answer.result, pandawms.Listing)


def _part(part: object) -> list[w.Widget]:
    """A list is paged, so that all of it can be read. Other records draw themselves."""
    match part:
        case str():
            return [parts.Html(tag("div", "wb-reply", prose(mask(part))))]
        case pandawms.Diagnosis():
            return [parts.Html(panda_html.diagnosis(part))]
        case pandawms.Triage():
            clusters = part.clusters[["cluster", "count", "source", "code", "meaning", "owner"]]
            return [parts.Html(panda_html.overview(part)), Table().show(clusters)]
        case Listing():
            extent = f"{'Complete' if part.complete else 'Incomplete'}. Covers {part.window}."
            title = parts.title(part.title, panda_html.simulated(part), extent)
            table = Table().show(part.table[part.shown or part.table.columns])
            return [parts.Html(title), table, parts.Html(parts.notes(part.notes))]
        case foxden.Answer() if len(part.table) and not part.download:
            title = parts.title(part.headline, None if part.complete else pill("incomplete", "bad"))
            table = Table().show(brief(part.table))
            return [parts.Html(title), table, parts.Html(part.summary, parts.notes(part.notes))]
    return [parts.Html(record(part))]
