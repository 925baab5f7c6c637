"""Invented datasets. No person, proposal or measurement here is real.

They are uneven in the ways that a real node's are: see the comments.
"""

from typing import Any

from workbench.demo.node.store import BASE, RDF_TYPE, SOSA, XSD, Binding, Graphs, binding, graph_of, ingest

# Beamline 2b has no datasets, and 7b2 is not listed: a node's catalog and its graphs can disagree.
BEAMLINES = {
    "2b": ("Imaging", "imaging"),
    "3a": ("Structural metals", "high-energy-diffraction"),
    "3b": ("Soft matter", "scattering"),
    "4b": ("Quantum materials", "diffuse-scattering"),
    "id1": ("Powder diffraction", "x-ray-diffraction"),
    "id3a": ("Protein crystallography", "protein-crystallography"),
}

_FAR = "high_energy_diffraction_microscopy_far_field"
_NEAR = "high_energy_diffraction_microscopy_near_field"
_POWDER, _CRYSTAL = "powder_diffraction", "single_crystal_diffraction"
_CALIBRANT = {"calibration": True, "in_situ": False}
_TENSION = {"in_situ": True, "mechanical_test_type": "tension"}
_CYCLIC = {"in_situ": True, "mechanical_test_type": "cyclic"}

# (beamline, BTR, cycle, PI, detector): [(sample, common name, technique, keV, other fields)]
_VISITS: dict[tuple[str, ...], list[tuple[str, str, Any, Any, dict[str, Any]]]] = {
    ("3a", "varga-2210-a", "2024-3", "Varga", "dexela_2923"): [
        ("CeO2", "cerium dioxide", _POWDER, 55.618, _CALIBRANT),
        ("ti64-bar-1", "Ti-6Al-4V", _FAR, 55.618, _TENSION),
        ("ti64-bar-2", "Ti-6Al-4V", [_FAR, _NEAR], 55.618, _CYCLIC),
        ("Cu/Nb laminate", "copper niobium laminate", _POWDER, 71.676, _TENSION),
    ],
    ("3a", "varga-2210-b", "2025-1", "Varga", "ge_41rt"): [
        ("ceo2-calib", "cerium dioxide", _POWDER, 88.005, _CALIBRANT),
        ("in718-notch", "Inconel 718", _FAR, 88.005, _CYCLIC),
        ("Zr-2.5%Nb tube", "zirconium alloy", "tomography", 65.351, {"in_situ": False}),
        ("ss304-pipe", "304 stainless steel", "EDD", None, {"in_situ": False}),  # a white beam
    ],
    ("3A", "adeyemi-2384-a", "2025-2", "Adeyemi", "ge_41rt"): [  # upper case in the DID
        ("ss316l-strut", "316L stainless steel", ["Tomography", _FAR], 45, _TENSION),
    ],
    ("3b", "sorensen-2291-a", "2025-1", "Sørensen", "pilatus_200K"): [
        ("agbeh-ring", "silver behenate", "SAXS", 10.5, _CALIBRANT),
        ("nylon 6 80% RH", "polyamide 6", "SAXS+WAXS", 10.5, {"in_situ": True, "temperature": 35}),
        ("hdpe-film #4 (torn?)", "polyethylene", "WAXS", 16.2, {"in_situ": True, "temperature": 110}),
    ],
    ("3b,3a", "sorensen-2291-b", "2025-3", "Sørensen", "pilatus_200K"): [  # no scoped route reaches it
        ("glassy-carbon", "glassy carbon", "SAXS", 16.2, _CALIBRANT),
    ],
    ("4b", "ibanez-2402-a", "2025-2", "Ibáñez", "Pilatus2M"): [  # this beamline's energies are text
        ("α-RuCl3", "ruthenium chloride", "DiffuseScattering", "22.0", {"sample_chemical_formula": "RuCl3"}),
        ("β-RuCl3", "ruthenium chloride", "DiffuseScattering", "22.0", {"sample_chemical_formula": "RuCl3"}),
        ("BaTiO₃ 20µm", "barium titanate", "3DPDF", "33 KeV", {"sample_chemical_formula": "BaTiO3"}),
        ("vo2-film", "vanadium dioxide", "SingleCrystalDiffraction", "5465 eV", {"temperature": 68}),
        ("CeO2", "cerium dioxide", "PowderDiffraction", "see logbook", {}),
    ],
    ("7b2", "quist-2455-a", "2025-3", "Quist", "eiger_1M"): [
        ("lysozyme pH=7.0", "lysozyme", "high_pressure", 14.1, {"temperature": 5, "pressure": 150}),
        ("ferritin-sec", "ferritin", "size_exclusion_chromatography", 9.9, {"temperature": 21}),
        ("myoglobin-hp", "myoglobin", "high_pressure", 14.1, {"temperature": 18, "pressure": 350}),
    ],
    ("id1", "btr310", "2025-1", "Marchetti", "pilatus_2M"): [
        ("srm-640", "silicon standard", _POWDER, 24, _CALIBRANT),
        ("LaB6", "lanthanum hexaboride", _POWDER, 24, _CALIBRANT),
        ("licoo2-pouch", "lithium cobalt oxide", _POWDER, 28.5, {"in_situ": True, "temperature": 30}),
    ],
    ("id3a", "btr420", "2025-1", "Halloran", "eiger2_9M"): [
        ("thaumatin-1", "thaumatin", _CRYSTAL, 12.4, {"temperature": -173}),
        ("trypsin-soak", "trypsin", _CRYSTAL, 12.4, {"temperature": -173}),
    ],
    ("id3a", "btr421", "2025-3", "Halloran", "eiger2_9M"): [
        ("Thaumatin_RT", "thaumatin", _CRYSTAL, 13.1, {"temperature": 20}),
        ("puck7-pin3", "thaumatin", _CRYSTAL, 13.1, {}),  # only a literal names the material
        ("lysozyme-tetragonal", "lysozyme", _CRYSTAL, 13.1, {}),
    ],
}

# The first two have no metadata at all. The last is larger than the node's cap.
_OBSERVED = {
    "/beamline=id1/btr=btr300/cycle=2024-3/sample_name=silicon-std": (
        "lattice-parameter-a",
        [5.4308, 5.4312],
    ),
    "/beamline=id3a/btr=btr410/cycle=2024-3/sample_name=thaumatin-0": (
        "diffraction-resolution",
        [1.6, 1.7, 2.1],
    ),
    "/beamline=id1/btr=btr310/cycle=2025-1/sample_name=licoo2-pouch": (
        "lattice-parameter-c",
        [round(14.05 + 0.018 * hour, 3) for hour in range(20)],
    ),
}
_INGESTED_TWICE = "/beamline=3a/btr=varga-2210-b/cycle=2025-1/sample_name=ss304-pipe"


def records() -> list[dict[str, Any]]:
    """The datasets as FOXDEN would hold them."""
    found = []
    for (beamline, btr, cycle, pi, detector), samples in _VISITS.items():
        month = {"1": "02", "2": "06", "3": "10"}[cycle[-1]]
        for day, (sample, common_name, technique, energy, others) in enumerate(samples, 11):
            record = {
                "did": f"/beamline={beamline}/btr={btr}/cycle={cycle}/sample_name={sample}",
                "beamline": beamline.upper().split(","),
                "btr": btr,
                "cycle": cycle,
                "pi": pi,
                "sample_name": sample,
                "sample_common_name": common_name,
                "technique": technique,
                "detectors": detector,
                "beam_energy": energy,
                "date": f"{cycle[:4]}-{month}-{day}T09:30:00Z",
                "data_location_raw": f"/stand-in/raw/{cycle}/{btr}/{day}",
                **others,
            }
            found.append({name: value for name, value in record.items() if value is not None})
    return found


def graphs() -> Graphs:
    """Every graph of the sample, with the two that are no datasets."""
    found = {graph_of(record["did"]): ingest(record) for record in records()}
    found[graph_of(_INGESTED_TWICE)] *= 2
    for did, (name, values) in _OBSERVED.items():
        found.setdefault(graph_of(did), []).extend(_observations(did, name, values))
    found[f"{BASE}graph/beamlines"] = [binding(f"{BASE}beamline/id1", RDF_TYPE, f"{BASE}Beamline", "uri")]
    found[f"{BASE}graph/sensors"] = [binding(f"{BASE}sensor/id1-area", RDF_TYPE, f"{SOSA}Sensor", "uri")]
    return found


def _observations(did: str, name: str, values: list[float]) -> list[Binding]:
    beamline, btr = (part.partition("=")[2] for part in did.split("/")[1:3])
    triples = []
    for hour, value in enumerate(values):
        subject = f"{BASE}observation/{btr}-{hour}"
        triples += [
            binding(subject, RDF_TYPE, f"{SOSA}Observation", "uri"),
            binding(subject, f"{SOSA}madeBySensor", f"{BASE}sensor/{beamline}-area", "uri"),
            binding(subject, f"{SOSA}observedProperty", f"{BASE}property/{name}", "uri"),
            # The type is glued into the value, as in a real node's built-in data.
            binding(subject, f"{SOSA}resultTime", f"2025-02-13T{hour:02}:00:00Z^^{XSD}dateTime"),
            binding(subject, f"{SOSA}hasSimpleResult", f"{value}^^{XSD}decimal"),
        ]
    return triples
