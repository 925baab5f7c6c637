"""The Ask panel: one conversation over every route. The latest answer stands under the box."""

import ipywidgets as w

from workbench import routing
from workbench.calls.secrets import mask
from workbench.conversations import Conversation
from workbench.demo.monitor import EXAMPLE_JOBS
from workbench.display.html import notice, pill, prose, record, tag
from workbench.display.listing import Listing
from workbench.routing import Answer, routes
from workbench.routing.answer import TRY_AGAIN
from workbench.routing.panda import FullListing
from workbench.text import SUGGESTION, corrected, one_line, shorten
from workbench.tools import foxden, pandawms
from workbench.tools.foxden.records import brief
from workbench.ui import actions, lookup, panda_pages, parts, remedies, sources
from workbench.ui.frame import Frame, Panel
from workbench.ui.links import Link, Links
from workbench.ui.panda_steps import Onward, Step
from workbench.ui.table import Table

_EXAMPLES = ["What is JEDI?", "What does pilot error 1150 mean?"]
_DEMO_EXAMPLES = [
    "Anything on fire?",
    f"Why did job {EXAMPLE_JOBS['stage-out']} fail?",
    "Which datasets were taken at beamline 3a?",
]
_ALLOWED = ["files", "download"]  # a run is started from Research, and a write confirmed in FOXDEN
_SHOWN_EXCHANGES = 30


class Ask(Panel):
    def __init__(self, frame: Frame) -> None:
        self.question = parts.Line("Ask about documents, PanDA or FOXDEN", self.ask)
        self._route = w.Dropdown(options=[("any route", ""), *((route, route) for route in routes.table())])
        self._conversation, self._exchanges = Conversation(), parts.column(classes="wb-exchanges")
        self._work = lookup.Lookup(self._exchanges)
        self._empty = parts.examples(
            "Ask anything",
            "Each answer names its route and cites its sources. The last three examples use the demo services.",
            parts.each(self._run_example, _EXAMPLES + _DEMO_EXAMPLES),
        )
        self._new = parts.button("New conversation", self.clear, "wb-hidden")
        asking = parts.row(
            self.question, self._route, parts.button("Send", self.ask, "wb-primary"), self._new
        )
        super().__init__(frame, asking, self._work, self._empty, self._exchanges)
        self.add_class("wb-tools")

    def _run_example(self, question: str) -> None:
        if question not in _DEMO_EXAMPLES or self.frame.use_demo(True):
            self._ask(question)

    def clear(self) -> None:
        self._work.cancel()
        self._conversation = Conversation()
        parts.replace(self._exchanges)
        parts.reveal(self._empty)
        parts.reveal(self._new, False)

    def ask(self) -> None:
        self._ask(self.question.value.strip())

    def _ask(self, question: str) -> None:
        if self._work.is_busy:
            self._work.say(notice("The last question is still being answered. Wait for it, or cancel it."))
            return
        conversation, route = self._conversation, self._route.value or None
        if self.question.value.strip() == question:
            self.question.value = ""

        def answer() -> Answer:
            try:
                return routing.ask(question, conversation, self.frame.model, route=route, allow=_ALLOWED)
            except BaseException:  # also when it is cancelled
                self.question.value = self.question.value or question
                raise

        words = f"Answering “{one_line(question, 80)}”…"
        self._work.start(words, answer, lambda found: self._show(question, found))

    def _show(self, question: str, answer: Answer) -> None:
        links = Links()
        shown = [
            parts.Html(tag("div", "wb-said", shorten(question, 2_000))),
            parts.Html(
                tag("div", "wb-meta", pill(answer.route, "bad" if answer.failed else "info"), answer.reason)
            ),
        ]
        if answer.route == "research":
            hand_over = parts.button("Take it to Research", lambda: self.frame.research().propose(question))
            shown += [parts.Html("This needs the agent to write and run code."), parts.row(hand_over)]
        else:
            task = f"Investigate further this answer to “{one_line(question, 300)}”."
            offer = actions.Actions(self.frame).offer(answer, "answer", answer.python, task)
            shown += [
                *self._body(str(answer.state.get("asked") or question), answer, links),
                parts.reveal(offer, not answer.failed),
            ]
        earlier = self._exchanges.children[: _SHOWN_EXCHANGES - 1]
        parts.replace(self._exchanges, links.around(*shown, classes="wb-exchange"), *earlier)
        self._work.say("")
        parts.reveal(self._empty, False)
        parts.reveal(self._new)

    def _body(self, question: str, answer: Answer, links: Links) -> list[w.Widget]:
        def suggestion(name: str) -> Link:
            return links.to(self._ask, corrected(question, name) or name)

        notes = [note for note in answer.notices if note != TRY_AGAIN]
        if answer.failed:
            text = "\n".join(map(str, answer.parts))
            again = [] if SUGGESTION.search(text) else [" ", links.to(self._ask, question)("Try again")]
            return [parts.Html(lookup.message(text, "bad", suggestion, *again), remedies.notes(notes))]
        shown = [widget for part in answer.parts for widget in self._part(part, answer)]
        if isinstance(found := answer.result, foxden.Answer) and found.tables and not found.download:
            shown += [
                parts.Html(lookup.message(n, "warn", suggestion)) for n in found.notes if SUGGESTION.search(n)
            ]
            notes = [*(note for note in found.notes if not SUGGESTION.search(note)), *notes]
            onward = links.to(lambda: self.frame.show("FOXDEN").show_answer(question, found))
            shown.append(parts.Html(onward("Open in FOXDEN", "wb-button")))
        if answer.sources and not isinstance(answer.result, pandawms.Diagnosis):  # it quotes them itself
            shown.append(parts.Html(parts.section("Sources", sources.listed(answer.sources))))
        return [*shown, parts.Html(remedies.notes(notes))]

    def _part(self, part: object, answer: Answer) -> list[w.Widget]:
        """PanDA's results are drawn as in its panel, to which their links lead. A list is paged."""
        if isinstance(part, FullListing):
            part = part.listing
        answer = next((each for each in answer.more if each.result is part), answer)
        if part is answer.result and answer.call and answer.call.tool.startswith("pandawms."):
            step = Step(answer.call.tool.removeprefix("pandawms."), answer.call.arguments, result=part)
            go = Onward(step, lambda onward, _: self.frame.show("PanDA").begin(onward))
            return [go.around(*panda_pages.draw(go), classes="wb-page")]
        match part:
            case str():
                return [parts.Html(prose(mask(part)))]
            case Listing():
                extent = f"{'Complete' if part.complete else 'Incomplete'}. Covers {part.window}."
                title = parts.title(part.title, pill("simulated", "warn") if part.simulated else None, extent)
                table = Table().show(part.table[part.shown or part.table.columns])
                return [parts.Html(title), table, parts.Html(remedies.notes(part.notes))]
            case foxden.Answer() if part.tables and not part.download:
                title = parts.title(part.headline, None if part.complete else pill("incomplete", "bad"))
                query = tag("div", "", tag("code", "", part.python))
                return [parts.Html(title, query), Table().show(brief(part.table)), parts.Html(part.summary)]
        return [parts.Html(record(part))]
