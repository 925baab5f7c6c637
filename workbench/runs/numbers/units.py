"""Units, read only so far as to tell that two differ. One that is not listed here agrees with any."""

import re

# The first spelling of each is its name.
_SPELLINGS = (
    "Å Å A AA Ang ang angstrom Angstrom ångström,nm nanometre nanometer,pm,fm,µm um micron micrometre micrometer"
    ",mm,cm,m metre meter,km,pc,kpc,Mpc"
    ",fs,ps,ns,µs us microsecond,ms millisecond,s sec second,min minute,h hr hour,day,week,month,yr year"
    ",meV,eV,keV,MeV,GeV,TeV,J,mJ,kJ,kcal,W,mW,kW,MW,kWh,MWh,V,mV,kV,mA,µA uA,nA,mT"
    ",K kelvin,mK,°C ℃ degC,°F degF,° deg degree,rad radian,mrad,µrad urad"
    ",Hz,kHz,MHz,GHz,THz,Pa,kPa,MPa,GPa,bar,mbar,atm,mmHg"
    ",ng,µg ug,mg,g gram,kg,Da,kDa,µL uL µl ul,mL ml,L litre liter,mol,mmol,µmol umol,mM,µM uM,nM,pM"
    ",byte,kB KB KiB,MB MiB,GB GiB,TB TiB,PB PiB,fb,pb,nb,% percent,ppm,ppb"
)
_NAMES = {word: group.split()[0] for group in _SPELLINGS.split(",") for word in group.split()}
_WORD = r"° ?[CF]\b|[°%℃]|[^\W\d_⁰¹²³⁴⁵⁶⁷⁸⁹]+"
_UNIT = re.compile(rf"[^\S\n]?(?P<unit>{_WORD})(?![0-9_]| ?=|:)(?:(?: ?/ ?| per )(?P<per>{_WORD}))?")
_IN_LABEL = re.compile(r"(?:[(\[](?P<in>[^()\[\]]{1,16})[)\]]|(?:_| in )(?P<after>[^\W\d_]{2,8}|[AKÅ]))\W*\Z")

Unit = tuple[str, ...]  # its name, and that of what it is divided by; empty if none is known


def after(text: str, position: int) -> tuple[Unit, int]:
    """The unit at `position`, and where it ends."""
    found = _UNIT.match(text, position)
    if not found or not (name := _name(found["unit"])):
        return (), position
    # In "7 A 3.5" or "5.2 min 3.1 max", the word is a label.
    if (name == "min" or found["unit"] in "AKLVWJ") and re.match(r" +[-0-9]", text[found.end() :][:12]):
        return (), position
    per = _name(found["per"] or "")
    return ((name, per), found.end()) if per else ((name,), found.end("unit"))


def of_label(label: str) -> Unit:
    """The unit in a name or a column's heading, such as `d_nm` or "a (Å)"."""
    found = _IN_LABEL.search(label[-60:])
    if not found or found["after"] == "min" or "per_" in label[-16:]:
        return ()
    words = found["in"] or found["after"]
    unit, end = after(words, 0)
    return unit if end == len(words) else ()


def differ(one: Unit, other: Unit) -> bool:
    if {one[:1], other[:1]} in ({("°",), ("°C",)}, {("°",), ("°F",)}):  # "25 degrees"
        return False
    return any(a != b for a, b in zip(one, other, strict=False))


def _name(word: str) -> str:
    word = word.replace("μ", "µ").replace(" ", "")
    return _NAMES.get(word) or (_NAMES.get(word.removesuffix("s"), "") if len(word) > 3 else "")
