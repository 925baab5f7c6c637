"""How the outcome of a challenge is shown: as text, and as HTML for the report and the panel."""

import math

from markupsafe import Markup

from workbench.display.html import join, tag
from workbench.runs.events import Challenged, Finding
from workbench.text import count, printable

_WIDTH, _MARGIN = 380, 44


def headline(outcome: Challenged) -> str:
    """It never says that a result is right."""
    followed = (
        f"{outcome.tested} of {count(outcome.figures, 'number')} followed through "
        f"{count(outcome.replays, 'replay')}"
    )
    read = f"; claims read by {outcome.model}" if outcome.model else ""
    if outcome.findings:
        return f"{count(len(outcome.findings), 'finding')} ({followed}{read})."
    if not outcome.tested:
        return f"Nothing could be tested by replay{read}."
    rest = ", but not all could be tested" if outcome.untested else ""
    return f"No finding ({followed}{read}){rest}. That does not show that the result is right."


def text(outcome: Challenged) -> str:
    findings = (f"- {finding.text}" for finding in outcome.findings)
    return printable(
        "\n".join([headline(outcome), *findings, *(f"Untested: {why}" for why in outcome.untested)])
    )


def html(outcome: Challenged) -> Markup:
    findings = [tag("li", "", evidence(finding)) for finding in outcome.findings]
    untested = [tag("li", "", printable(why)) for why in outcome.untested]
    return join(
        [
            tag("p", "", headline(outcome)),
            tag("ul", "", *findings) if findings else None,
            tag("p", "", tag("b", "", "Untested")) if untested else None,
            tag("ul", "", *untested) if untested else None,
        ]
    )


def evidence(finding: Finding) -> Markup:
    return join([finding.text, _dot_plot(finding)])


def _dot_plot(finding: Finding) -> Markup | None:
    """The reported value among those of the replays; p-values on a logarithmic axis, with 0.05 marked."""
    if finding.value is None or len(set(finding.replayed)) < 2:
        return None
    ticks = {
        min(*finding.replayed, finding.value),
        max(*finding.replayed, finding.value, 0.05 if finding.is_p else -math.inf),
    }

    def scaled(value: float) -> float:
        return math.log10(max(value, 1e-300)) if finding.is_p else value

    def x(value: float) -> str:
        low, high = scaled(min(ticks)), scaled(max(ticks))
        return f"{_MARGIN + (_WIDTH - 2 * _MARGIN) * (scaled(value) - low) / (high - low or 1):.1f}"

    def label(value: float, y: int, words: str) -> Markup:
        return tag("text", "", words, x=x(value), y=str(y), text_anchor="middle", font_size="11")

    others = "shuffled data" if finding.kind == "shuffled" else "other seeds"
    marks = [
        tag("path", "", d=f"M{_MARGIN} 34H{_WIDTH - _MARGIN}", stroke="currentColor", opacity="0.4"),
        *(tag("circle", "", cx=x(value), cy="27", r="4", opacity="0.4") for value in finding.replayed),
        tag("path", "", d=f"M{x(finding.value)} 15V34", stroke="#d1495b", stroke_width="2.5"),
        label(finding.value, 11, "reported"),
        *(label(value, 48, f"{'p = ' * finding.is_p}{value:.3g}") for value in ticks),
        tag(
            "text",
            "",
            f"dots: {others}",
            x=str(_WIDTH // 2),
            y="48",
            text_anchor="middle",
            font_size="11",
            opacity="0.7",
        ),
    ]
    size = {
        "width": str(_WIDTH),
        "height": "54",
        "viewBox": f"0 0 {_WIDTH} 54",
        "style": "display:block;margin:6px 0 10px;max-width:100%",
    }
    return tag(
        "svg",
        "",
        *marks,
        fill="currentColor",
        role="img",
        aria_label=f"The reported value among those from {others}",
        **size,
    )
