"""Markdown to LaTeX and Word, through pandoc."""

import datetime
import os
import re
import shutil
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from workbench.errors import ConfigurationError, WorkbenchError
from workbench.files import write_atomically
from workbench.text import one_line

# Raw HTML and TeX are off, so the model's text stays text.
_READER = "commonmark-raw_html+pipe_tables+tex_math_dollars+yaml_metadata_block"
_FILTER = Path(__file__).with_name("templates") / "tables.lua"
_SYMBOLS = dict(
    zip(
        "−≈≃≤≥≠∞∝∼√∑∫∂∆′↔⇒⋅∈⟨⟩ℏ☉≪≫",
        r"""- \approx \simeq \leq \geq \neq \infty \propto \sim \surd \sum \int \partial \Delta ^\prime
        \leftrightarrow \Rightarrow \cdot \in \langle \rangle \hbar \odot \ll \gg""".split(),  # noqa: SIM905
        strict=True,
    )
)
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER ([A-Z]+)")
_UNLIKE_LATIN = "ΓΔΘΛΞΠΣΥΦΨΩ"


def to_latex(markdown: str) -> str:
    defined = dict(_definitions(markdown))
    for_pdftex = (rf"\DeclareUnicodeCharacter{{{ord(sign):04X}}}{{{tex}}}" for sign, tex in defined.items())
    for_others = (rf"\catcode`{sign}=\active\protected\def {sign}{{{tex}}}" for sign, tex in defined.items())
    preamble = "\n".join(
        [r"\ifdefined\DeclareUnicodeCharacter", *for_pdftex, r"\else", *for_others, r"\fi\sloppy"]
    )
    options = [
        "--to=latex",
        "--standalone",
        "-V",
        "geometry:margin=2.5cm",
        "-V",
        f"header-includes={preamble}",
    ]
    return _convert(markdown, options, {}).decode()


def to_docx(markdown: str, figures: dict[str, bytes], date: datetime.datetime) -> bytes:
    """With a fixed `date`, the same report gives the same bytes."""
    return _convert(markdown, ["--to=docx"], figures, SOURCE_DATE_EPOCH=str(int(date.timestamp())))


def _convert(markdown: str, options: list[str], figures: dict[str, bytes], **environment: str) -> bytes:
    if (program := shutil.which("pandoc")) is None:
        raise ConfigurationError(
            "LaTeX and Word are made by pandoc, which is not installed. Install it (apt install pandoc, or "
            "conda install -c conda-forge pandoc), or export to markdown."
        )
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in figures.items():
            write_atomically(Path(scratch, name), data)
        command = [program, f"--from={_READER}", f"--lua-filter={_FILTER}", "--output=-", *options]
        done = subprocess.run(
            command,
            input=markdown.encode(),
            capture_output=True,
            cwd=scratch,
            env=os.environ | environment,
            check=False,
        )
    if done.returncode:
        said = one_line(done.stderr.decode(errors="replace"), 500)
        raise WorkbenchError(f"pandoc failed: {said} Version 2.17 or later is needed.")
    return done.stdout


def _definitions(text: str) -> Iterator[tuple[str, str]]:
    """pdfLaTeX stops at a Greek letter, a raised digit or a mathematical sign in text, unless it is defined."""
    for character in sorted(set(text)):
        kind, _, code = unicodedata.decomposition(character).partition(" ")
        greek = _GREEK.fullmatch(unicodedata.name(character, ""))
        if kind in ("<super>", "<sub>") and " " not in code and ord(character) > 0xFF:
            plain = chr(int(code, 16)).replace("−", "$-$")
            latex = rf"\text{kind[1:-1]}script{{{plain}}}"
        elif greek and character != "ο" and (character.islower() or character in _UNLIKE_LATIN):
            name = greek[2].replace("LAMDA", "LAMBDA")
            latex = rf"\ensuremath{{\{name.lower() if character.islower() else name.title()}}}"
        elif character in _SYMBOLS:
            latex = rf"\ensuremath{{{_SYMBOLS[character]}}}"
        else:
            continue
        yield character, latex
