"""Questions about error codes, answered from the table and never from a search or a model."""

import re

import pandas as pd

from workbench.routing.answer import Answer, Request
from workbench.routing.panda import FullListing
from workbench.routing.routes import route
from workbench.routing.tool_call import of_panda
from workbench.tools import pandawms
from workbench.tools.docs import Passage, keywords
from workbench.tools.pandawms.diagnose import code_table

_COLUMNS = ["source", "code", "acronym", "owner", "retry", "meaning"]
_OF_ANY_LIST = re.compile(
    r"(?:list|show|give|print|dump|enumerat|table|error|code|exit|panda|job|known|exist|possible|available"
    r"|defin|descri|explan|explain|number|name|acronym|relat|indicat|correspond|signal|use|many|complete"
    r"|full|whole|every|see|look|pilot|transform|taskbuffer|dispatcher|jobdispatcher|ddm|dataservice|involv"
    r"|concern|fail|return|report)\w*"
)


@route()
def codes(request: Request) -> Answer:
    """What a PanDA error code means, or a list of such codes."""
    named = request.named
    entries = [entry for number in named.codes for entry in _entries(number, named.source)]
    entries += [
        entry
        for entry in code_table.table().values()
        if entry.acronym in named.acronyms and entry not in entries
    ]
    if not entries and re.search(r"(?i)\b(?:that|this|its) (?:\w+ )?code\b", request.question):
        # A report has many codes and a diagnosis has one, so a job's is the likelier.
        earlier = sorted(request.earlier, key=lambda past: past.route == "job")
        entries = list(filter(None, (_named_in(past.subject) for past in earlier)))[-1:]
    if not entries:
        return _listing(request)
    first = entries[0]
    return Answer(
        "codes",
        list(entries),
        [_source(entry) for entry in entries if entry.known],
        pd.DataFrame([entry.to_dict() for entry in entries]),
        result=first,
        call=of_panda("code", number=first.code, source=first.source),
        subject=f"PanDA {first.source} error {first.code}: {first.meaning}",
    )


def passages_about(subject: str) -> list[Passage]:
    """The table's entry for the code that a subject names, if any."""
    return [_source(entry)] if (entry := _named_in(subject)) else []


def _named_in(subject: str) -> pandawms.Code | None:
    found = re.search(rf"\b({'|'.join(code_table.SOURCES)}) (?:error|code) (\d{{1,7}})\b", subject.lower())
    return code_table.table().get((found[1], int(found[2]))) if found else None


def subjects(question: str) -> list[str]:
    """The words that do more than ask for a list or a meaning."""
    return [term for term in keywords.terms(question) if not _OF_ANY_LIST.fullmatch(term)]


def stem(word: str) -> str:
    return re.sub(r"(?<=\w{4})(?:ing|ed|s)$", "", word)


def _entries(number: int, source: str) -> list[pandawms.Code]:
    """What `number` means in `source`; with none named, in every source that lists it."""
    listed = code_table.numbered(number)
    if exact := [entry for entry in listed if entry.source == source]:
        return exact
    return (
        [code_table.look_up(source, number), *listed]
        if source
        else listed or [code_table.look_up("pilot", number)]
    )


def _source(entry: pandawms.Code) -> Passage:
    heading = f"{entry.source.capitalize()} error {entry.code} {entry.acronym}".strip()
    text = f"{entry.meaning} {entry.advice}\nWhose problem: {entry.owner}. A retry helps: {entry.retry}."
    return Passage(f"workbench:codes/{entry.source}", heading, text, origin="built-in")


def _listing(request: Request) -> Answer:
    source = request.named.source
    table, title, notices = (
        pandawms.codes(source or "all"),
        f"PanDA {source} error codes".replace("  ", " "),
        [],
    )
    if table.empty:
        return Answer(
            "codes", [f"Workbench has no table of {source} codes. Go by the message in the job's record."]
        )
    wanted = subjects(request.question)
    narrows = not re.search(
        r"\b(?:all|every|complete|full|whole|how many)\b", request.question.lower()
    ) or re.search(r"\b(?:about|related|involv\w+|concern\w*|to do with)\b", request.question.lower())
    if wanted and narrows:
        described = (
            table["acronym"] + " " + table["kind"] + " " + table["owner"] + " " + table["meaning"]
        ).str.lower()
        matches = sum(described.str.contains(stem(term), regex=False) for term in wanted)
        if best := pd.Series(matches).max():
            notices = [
                f'These are the closest of {len(table)} codes to "{" ".join(wanted)}". Ask for all to see the rest.'
            ]
            table = table[matches == best].reset_index(drop=True)
    shown = _COLUMNS[1:] if source else _COLUMNS
    listing = pandawms.Listing(title, table, True, "the codes in Workbench's table", shown=shown)
    origin = Passage(f"workbench:codes/{source or 'all'}", title, listing.to_text(), origin="built-in")
    return Answer(
        "codes",
        [FullListing(listing)],
        [origin],
        table,
        notices,
        listing,
        subject=title,
        call=of_panda("codes", source=source),
    )
