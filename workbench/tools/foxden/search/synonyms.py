"""Synonyms of materials and techniques: built-in ones, and those learnt from a node's records."""

import re
from collections import defaultdict
from collections.abc import Iterable

from workbench.tools.foxden.search.words import key

# `a = b`: two names of one thing. `a > b, c`: asking for a also finds b and c.
_KNOWN = """
CeO2 = ceria = cerium dioxide = cerium oxide
LaB6 = lanthanum hexaboride
AgBeh = silver behenate
Al2O3 = alumina = aluminium oxide
SiO2 = silica = silicon dioxide
TiO2 = titania = titanium dioxide
ZrO2 = zirconia = zirconium dioxide
ZnO = zinc oxide
SiC = silicon carbide
NaCl = sodium chloride
Fe3O4 = magnetite
hematite = alpha Fe2O3
maghemite = gamma Fe2O3
Fe2O3 > hematite, maghemite
iron oxide > Fe2O3, Fe3O4, hematite, maghemite, magnetite
SrTiO3 = strontium titanate = STO
BaTiO3 = barium titanate = BTO
LiFePO4 = lithium iron phosphate = LFP
LiCoO2 = lithium cobalt oxide = LCO
Ti-6Al-4V = Ti64
titanium alloy > Ti-6Al-4V, Ti64
NiTi = nitinol = nickel titanium
IN718 = Inconel 718
IN625 = Inconel 625
superalloy > Inconel
SS304 = 304 stainless steel
SS316L = 316L stainless steel
PEO = polyethylene oxide
PLA = polylactic acid
PEEK = polyether ether ketone
Kapton > polyimide
polyimide > Kapton
CFRP = carbon fibre composite
BSA = bovine serum albumin
polymer > PEEK, PEO, PLA, Kapton, polyimide, polyethylene, polyamide, polystyrene, nylon, epoxy
lithium ion = Li ion > LiFePO4, LiCoO2, NMC
battery > cathode, anode, LiFePO4, LiCoO2, NMC
HEWL > lysozyme
protein > lysozyme, thaumatin, insulin, albumin, ferritin, myoglobin, trypsin, proteinase, isomerase
HEDM = high energy diffraction microscopy
ff > far field
nf > near field
SAXS = small angle X-ray scattering = small angle scattering = small angle
WAXS = wide angle X-ray scattering = wide angle scattering = wide angle
scattering > SAXS, WAXS
EDD = EDXRD = energy dispersive diffraction = energy dispersive X-ray diffraction = energy dispersive
powder diffraction = PXRD = XRPD = powder XRD = powder X-ray diffraction
single crystal diffraction = SCXRD = single crystal XRD = single crystal X-ray diffraction
crystallography > single crystal diffraction
protein crystallography > single crystal diffraction
XRD > diffraction
tomography = CT = micro CT = microtomography = computed tomography
SEC = size exclusion chromatography
SEC SAXS > size exclusion chromatography
REXS = resonant elastic X-ray scattering = resonant elastic scattering = resonant scattering
XRF = X-ray fluorescence
XAS = X-ray absorption spectroscopy
pair distribution function > PDF, 3DPDF
"""

# An element's name finds a sample whose name starts with its symbol: gold finds `Au-film`.
ELEMENTS = {
    "aluminium": "al",
    "chromium": "cr",
    "copper": "cu",
    "gold": "au",
    "iron": "fe",
    "magnesium": "mg",
    "nickel": "ni",
    "niobium": "nb",
    "platinum": "pt",
    "silicon": "si",
    "silver": "ag",
    "tantalum": "ta",
    "titanium": "ti",
    "zinc": "zn",
    "zirconium": "zr",
}

FORMULA = re.compile(r"(?:[A-Z][a-z]?\d*(?:\.\d+)?){2,}")


def synonyms(named: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    """For the key of each name, the keys of what it also finds.

    `named` pairs the name or formula of each sample with its common name. A formula with just one common
    name is learnt; Fe2O3, which is both hematite and maghemite, is not.
    """
    table: defaultdict[str, set[str]] = defaultdict(set)
    for line in _KNOWN.strip().splitlines():
        left, _, narrower = line.partition(" > ")
        same = {key(name) for name in left.split(" = ")}
        for name in same:
            table[name] |= same | {key(other) for other in narrower.split(", ") if other}
    for name, symbol in ELEMENTS.items():
        table[symbol].add(name)
    common_names: defaultdict[str, set[str]] = defaultdict(set)
    for name, common_name in named:
        if len(name) < 30 and not name.isupper() and FORMULA.fullmatch(name):
            common_names[key(name)].add(key(common_name))
    for formula, found in common_names.items():
        if len(found) == 1:
            table[found.pop()].add(formula)
    return dict(table)
