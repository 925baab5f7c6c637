"""Simulated data files. Each is computed from the constants here, with counting noise of a fixed seed."""

import functools
import io
import itertools
import zlib
from collections import Counter
from typing import Any

import numpy as np

# By cycle and sample: the cubic lattice parameter in Å, the lattice's centring, keV, and the temperature in K.
# The latest ceria was hot, so the handbook's value is a wrong answer for it.
POWDERS = {
    ("2024-3", "CeO2"): (5.4116, "F", 55.618, 295.0),
    ("2025-1", "ceo2-calib"): (5.4116, "F", 88.005, 295.0),
    ("2025-2", "CeO2"): (5.4238, "F", 30.0, 500.0),
    ("2025-1", "LaB6"): (4.1568, "P", 24.0, 295.0),
}
BEHENATE_SPACING = 58.38  # Å
ROCKING_CENTRE = 20.73  # degrees

_KEV_ANGSTROM = 12.398420
_LABEL = "Simulated by Workbench's demo; not a measurement"


@functools.cache
def files(cycle: str, sample: str) -> dict[str, dict[str, bytes]]:
    """A dataset's files, by kind and relative path. Most datasets have none."""
    noise = np.random.default_rng(zlib.crc32(f"{cycle}{sample}".encode()))
    if (cycle, sample) in POWDERS:
        return _powder(sample, *POWDERS[cycle, sample], noise)
    if sample == "agbeh-ring":
        return {"raw": {"agbeh-ring/frames.h5": _behenate(noise)}}
    return {"raw": {"spec.log": _rocking_curves(noise)}} if sample == "vo2-film" else {}


def _intensity(q: np.ndarray, lattice: float, centring: str, width: float) -> np.ndarray:
    """Peaks at the allowed reflections, with rough heights, on a falling background. `q` is in 1/Å."""
    allowed = (
        hkl
        for hkl in itertools.product(range(-5, 6), repeat=3)
        if centring == "P" or len({n % 2 for n in hkl}) == 1
    )
    counts = 40 + 120 * np.exp(-q / 2)
    for squares, multiplicity in Counter(sum(n * n for n in hkl) for hkl in allowed).items():
        if 0 < squares <= 27:
            weak = (
                0.45 if centring == "F" and squares % 8 == 4 else 1
            )  # fluorite's anions scatter out of phase
            height = 9000 * weak * multiplicity / squares**1.5
            counts += height * np.exp(-0.5 * ((q - 2 * np.pi * squares**0.5 / lattice) / width) ** 2)
    return np.asarray(counts)


def _powder(
    sample: str, lattice: float, centring: str, kev: float, kelvin: float, noise: np.random.Generator
) -> dict[str, dict[str, bytes]]:
    import h5py
    from PIL import Image

    wavelength = _KEV_ANGSTROM / kev
    low, high = np.degrees(2 * np.arcsin(np.array([1.2, 5.9]) * wavelength / (4 * np.pi)))
    two_theta = np.linspace(low, high, 2400)
    q = 4 * np.pi * np.sin(np.radians(two_theta / 2)) / wavelength
    counts = noise.poisson(_intensity(q, lattice, centring, 0.008)).astype("int32")
    with h5py.File(nexus := io.BytesIO(), "w") as file:
        entry = _entry(file, sample, kev)
        _field(entry["sample"], "temperature", kelvin, "K")
        data = _group(entry, "data", "NXdata", signal="counts", axes="two_theta")
        _field(data, "two_theta", two_theta, "degree")
        _field(data, "counts", counts, "counts")
    rings = noise.poisson(_intensity(_radii(320) * 5.9 / 227, lattice, centring, 0.025) / 10)
    Image.fromarray(rings.astype("int32")).save(tiff := io.BytesIO(), "TIFF", description=_LABEL)
    np.savetxt(
        text := io.BytesIO(), np.c_[q, counts], ["%.5f", "%d"], header=f"{_LABEL}\nq_per_angstrom counts"
    )
    return {
        "raw": {"scan_001/pattern.nxs": nexus.getvalue(), "scan_001/detector.tiff": tiff.getvalue()},
        "reduced": {"pattern.xy": text.getvalue()},
    }


def _behenate(noise: np.random.Generator) -> bytes:
    import h5py

    kev, distance, pixel, side = 10.5, 250.0, 0.172, 200  # lengths in mm
    q = 4 * np.pi * np.sin(np.arctan(_radii(side) * pixel / distance) / 2) * kev / _KEV_ANGSTROM
    orders = (
        900 / n**2 * np.exp(-0.5 * ((q - 2 * np.pi * n / BEHENATE_SPACING) / 0.005) ** 2) for n in range(1, 6)
    )
    frames = noise.poisson(3 + sum(orders), (3, side, side)).astype("uint16")
    with h5py.File(content := io.BytesIO(), "w") as file:
        entry = _entry(file, "agbeh-ring", kev)
        detector = _group(entry["instrument"], "detector", "NXdetector")
        _field(detector, "distance", distance, "mm")
        for axis in "xy":
            _field(detector, f"{axis}_pixel_size", pixel, "mm")
            _field(detector, f"beam_center_{axis}", (side - 1) / 2, "pixel")
        _field(_group(entry, "data", "NXdata", signal="frames"), "frames", frames, "counts")
    return content.getvalue()


def _rocking_curves(noise: np.random.Generator) -> bytes:
    lines = ["#F spec.log", "#E 1749893400", "#D Sat Jun 14 09:30:00 2025", f"#C {_LABEL}", "#O0 th  tth"]
    for number, (low, high) in enumerate([(19.7, 21.7), (20.4, 21.0)], 1):
        lines += [
            "",
            f"#S {number}  ascan  th {low} {high}  60 1",
            "#P0 20.7 41.46",
            "#N 3",
            "#L th  ic1  diode",
        ]
        for angle in np.linspace(low, high, 61):
            peak = 5000 * np.exp(-0.5 * ((angle - ROCKING_CENTRE) / 0.05) ** 2)
            lines.append(f"{angle:.4f} {noise.poisson(100_000)} {noise.poisson(30 + peak)}")
    return "\n".join([*lines, ""]).encode()


def _radii(side: int) -> np.ndarray:
    return np.asarray(np.hypot(*(np.indices((side, side)) - (side - 1) / 2)))


def _entry(file: Any, sample: str, kev: float) -> Any:
    file.attrs["default"] = "entry"
    entry = _group(file, "entry", "NXentry", default="data")
    entry["title"] = _LABEL
    _group(entry, "sample", "NXsample")["name"] = sample
    monochromator = _group(_group(entry, "instrument", "NXinstrument"), "monochromator", "NXmonochromator")
    _field(monochromator, "energy", kev, "keV")
    _field(monochromator, "wavelength", round(_KEV_ANGSTROM / kev, 7), "angstrom")
    return entry


def _group(parent: Any, name: str, kind: str, **attributes: str) -> Any:
    group = parent.create_group(name)
    group.attrs.update(NX_class=kind, **attributes)
    return group


def _field(group: Any, name: str, value: Any, units: str) -> None:
    group.create_dataset(name, data=value).attrs["units"] = units
