"""Identifiers, whose digits are no quantity: names, dates, addresses and section numbers."""

import re

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_END = r"(?![0-9]|[.,][0-9]| ?%)"
_DAY = rf"[0-3]?[0-9](?:st|nd|rd|th)?(?:[-–][0-3]?[0-9])?{_END}"
_YEAR = rf"(?:1[89][0-9]{{2}}|20[0-4][0-9]){_END}"
# No year is meant by "in 2000 jobs" or "from 1950 to 2000 MB".
_NO_COUNT = r"(?! ?[kKMGT]i?B| s\b| (?!(?:was|is|has|as|shows|logs)\b)[a-z]+s\b|(?: to | and |[-–])[0-9])"
_SMALL = rf"[0-9]{{1,2}}{_END}"
_AND = r"(?:, |,? and |,? or | to | vs\.? |[-–/])"
_PRODUCT = (
    "gpt|chatgpt|claude|sonnet|opus|haiku|gemini|gemma|llama|mistral|mixtral|qwen|phi|olmo|grok|deepseek"
    "|python|pandas|numpy|scipy|matplotlib|centos|almalinux|rhel"
)
_PART = "figure|fig\\.|table|section|step|appendix|equation|eq\\.|chapter|tier|phase|stage|part"
_LABEL = "Model|Run|Group|Experiment|Type|Question|Task|Condition|Hypothesis|Level|Method|Option|Example|Test"
_LEVEL = r"(?:0?\.(?:10?|05|01|001)|(?:10|5|1) ?%)(?![0-9])"
_COVERAGE = r"(?<![0-9.])(?:68(?:\.3|\.27)?|80|90|95(?:\.45?)?|99(?:\.73?|\.9)?) ?%"
# A level qualifies some kind of interval. Before any other noun, as in "95% accuracy", it is a measurement.
_INTERVAL = (
    r"(?:CI|CL|CrI|PI|HDI|HPDI?|[UL]CL|interval|limit|bound|band|range|region|ellipse|contour|envelope|level"
    r"|quantile|percentile|margin|error bar)s?|C\.[IL]|confidence|credib\w+|uncertaint\w+|exclusion"
)
_QUALIFIER = (
    r"(?!(?:of|in|on|at|to|and|are|is|were|was|the|within|inside|outside|\w+(?<!upp)(?<!low)er) )[\w-]{1,30} "
)
CONFIDENCE_LEVEL = re.compile(
    rf"{_COVERAGE}(?=[- _](?i:(?:{_QUALIFIER}){{0,3}}(?:{_INTERVAL})|low|high)\b)"
    rf"|\b(?i:CI|CL|confidence(?: level| interval)?)(?: of | at | ?[=(] ?| \(){_COVERAGE}(?! ?(?:to|[-–,]) ?[0-9])"
)

_NAME = re.compile(
    "|".join(
        [
            r"(?:https?://|www\.)[^\s<>]+",
            r"(?i:\[papers?[: ][^\]]{1,200}\]|\b(?:arxiv|doi|corpus ?id):? ?[0-9][^\s,;)\]]*)",
            r"\b10\.[0-9]{4,9}/[A-Za-z]\S+",
            # Dates and times
            r"\b[0-9]{4}[-‑/][01]?[0-9][-‑/][0-3]?[0-9](?:T[0-9:.+Z]+)?\b",
            r"\b[0-3]?[0-9][-/.][0-3]?[0-9][-/.](?:19|20)[0-9]{2}\b",
            r"\b(?:19|20)[0-9]{2}-(?:0[1-9]|1[0-2])\b",
            r"\b[0-2]?[0-9]:[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?\b",
            rf"(?<![.,])\b{_DAY}(?: of)?[ -]{_MONTH}(?:,?[ -]{_YEAR})?",
            rf"\b{_MONTH} (?:{_YEAR}|{_DAY}(?:,? {_YEAR})?)",
            r"\b(?i:in|since|during|until|years?|before|after|from|between|the|a|this|early|late|dated|\w+['’]s"
            rf"|spring|summer|autumn|winter|al\.,?) {_YEAR}(?:{_AND}{_YEAR})*{_NO_COUNT}",
            rf"(?:\b[A-Z][a-z]+|\bal\.)(?: \(|, ){_YEAR}[a-z]?(?=[);])|\b{_YEAR}[-–]{_YEAR}{_NO_COUNT}",
            rf"^{_YEAR}(?= [a-z]){_NO_COUNT}|\b(?:19|20)[0-9]0s\b",
            # Models, versions and numbered things
            rf"\b(?i:{_PRODUCT})[0-9.]* [1-9](?:\.[0-9]{{1,2}})*{_END}",
            rf"(?:\b(?i:sections?|versions?|releases?)\s|§ ?|\b(?:Figure|Table) )[0-9]+(?:\.[0-9]+)+{_END}",
            rf"\b(?i:tier)[-‑ ][0-9](?:{_AND}-?[0-3]{_END})+",
            rf"\b(?i:{_PART})s\s{_SMALL}(?:{_AND}{_SMALL})*",
            rf"(?:\b(?i:{_PART}|version)\s|\b(?:{_LABEL})\s|[§#] ?){_SMALL}",
            r"(?:(?<!\S)\(|^|(?<=: ))[1-9]\)(?= [A-Za-z])|\[\^?[0-9]{1,2}\]",
            r"\b[0-9]+(?:\.[0-9]+){2,}\b",
            r"\b(?=[0-9]*[a-f])(?![0-9]+e[0-9]{1,3}\b)[0-9a-f]{7,}(?:-[0-9a-f]+)*\b",
            # Conventional levels say which method was used, and are no result of it.
            CONFIDENCE_LEVEL.pattern,
            rf"(?:α|\balpha|\bsignificance (?:level|threshold))(?: ?= ?| of | ){_LEVEL}",
            rf"(?<![0-9.]){_LEVEL}(?= (?:significance|level)\b)",
            # Words with digits: Tier-1, gpt-4.1, x86_64, 2019_log.txt, 8x7B, 70B, 3rd, 2D
            r"(?<![A-Za-z0-9])(?!(?<=\))[eEx][-+]?[0-9])[A-Za-zχ][A-Za-z0-9]*(?:(?:[-‑_](?![0-9.]+%)|(?<=[0-9])\.)[A-Za-z0-9]+)*",
            r"(?<![0-9.,])[0-9]+(?:\.[0-9]+)?(?:(?:st|nd|rd|th|[DBbo])\b|_[A-Za-z0-9][\w.-]*"
            r"|(?![eE][0-9]|x10)[A-Za-z]+[0-9]\w*|\.[a-z]{2,5}\b)",
        ]
    )
)


def hide(text: str) -> str:
    """`text`, at the same length, with the digits of everything that is no figure blanked."""
    return _NAME.sub(lambda name: re.sub("[0-9]", "_", name[0]), text)
