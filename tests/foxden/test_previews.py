from pathlib import Path

import h5py
import numpy as np
import pytest

from workbench.calls import codec
from workbench.demo.foxden import scans
from workbench.errors import FormatError, UsageError
from workbench.tools import foxden


def drawn(preview):
    """The axes of a figure that is made from the stored result alone."""
    return codec.decode(codec.encode(preview)).figure().axes[0]


def test_the_default_plot_by_the_old_and_the_new_nexus_rules():
    with h5py.File("old.h5", "w") as file:
        file["entry1/larger"] = np.zeros(500)
        data = file.create_group("entry1/data1")
        data.attrs["NX_class"] = np.bytes_("NXdata")
        data.create_dataset("counts", data=[1, 5, 2]).attrs["signal"] = np.bytes_("1")
        data.create_dataset("angle", data=[0.0, 2, 4, 6]).attrs.update(
            axis=np.array([1]), units=b"deg $_$ \xb0"
        )
    axes = drawn(foxden.preview("old.h5"))
    assert axes.lines[0].get_xydata().tolist() == [[1, 1], [3, 5], [5, 2]] and axes.get_xlabel().endswith(
        "°)"
    )
    with h5py.File("new.nxs", "w") as file:
        file.attrs["default"] = "b"
        file.create_group("b").attrs["default"] = "map"
        for name in ("a/first", "b/map"):
            data = file.create_group(name)
            data.attrs.update(NX_class="NXdata", signal="z", axes=[".", "h", "k"])
            data["z"], data["h"], data["k"] = np.arange(24).reshape(2, 3, 4), [1, 2, 4], [5, 6, 7, 8]
        file["b/title"] = "<b>a map</b>"
        file["b/gone"], file["b/up"] = h5py.ExternalLink("missing.h5", "/data"), file["b"]
    preview = foxden.preview("new.nxs", frame=-1)
    assert preview.shown.values[0].tolist() == [12, 13, 14, 15] and "/b/map/z" in preview.plotted
    assert (drawn(preview).get_xlabel(), drawn(preview).get_ylabel()) == ("k", "h")
    assert "missing.h5:/data" in repr(preview) and "frame 1 of 0 to 1" in repr(preview)
    assert "<b>a map" not in preview._repr_html_() and "image/png" in preview._repr_html_()
    assert "/a/first/z" in foxden.preview("new.nxs", "a").plotted
    assert foxden.preview("new.nxs", "/a/first/h").shown.values.tolist() == [1, 2, 4]
    for wrong in ({"frame": 2}, {"item": "nothing"}, {"frame": "x"}):
        with pytest.raises(UsageError):
            foxden.preview("new.nxs", **wrong)


def test_one_frame_of_a_huge_compressed_stack_keeps_its_peak():
    import hdf5plugin

    with h5py.File("huge.h5", "w") as file:
        stack = file.create_dataset(
            "d", (10**6, 1100, 1300), "uint32", chunks=(1, 1100, 1300), **hdf5plugin.Bitshuffle()
        )
        stack[777, 1099, 1297:1299] = 9, 2**32 - 1
    shown = foxden.preview("huge.h5", frame=777).shown
    assert max(shown.values.shape) <= 512 and shown.values.max() == shown.values[-1, -2] == 9
    frame = np.random.default_rng(0).random((1500, 1200), "float32")
    with h5py.File("plain.h5", "w") as file:
        file["d"] = frame
    assert np.array_equal(foxden.preview("plain.h5").shown.values, frame.reshape(500, 3, 400, 3).max((1, 3)))


def test_images_spec_files_and_columns():
    import fabio

    pixels = np.arange(12, dtype="int32").reshape(3, 4)
    fabio.cbfimage.CbfImage(data=pixels).write("a.cbf")
    (stack := fabio.edfimage.EdfImage(data=pixels)).append_frame(data=pixels * 2)
    stack.write("a.edf")
    assert foxden.preview("a.cbf").shown.values.tolist() == pixels.tolist()
    assert drawn(foxden.preview("a.edf", frame=1)).images[0].get_array().max() == 22
    Path("a.tiff").write_bytes(scans.files("2025-1", "LaB6")["raw"]["scan_001/detector.tiff"])
    assert foxden.preview("a.tiff").shown.values.shape == (320, 320)

    aborted = b"\n#S 3  ascan  th 0 1  5 1\n#N 3\n#L th  ic1  diode\n#C aborted\n"
    Path("vo2").write_bytes(scans.files("2025-2", "vo2-film")["raw"]["spec.log"] + aborted)
    last = foxden.preview("vo2")
    assert list(last.tree["scan"]) == ["1.1", "2.1", "3.1"] and last.plotted.startswith("Scan 2.1")
    assert last.shown.x[last.shown.values.argmax()] == pytest.approx(scans.ROCKING_CENTRE, abs=0.02)
    assert (
        foxden.preview("vo2", "1/ic1").shown.values.min() > 90_000
        and foxden.preview("vo2", 1).shown.x[0] == 19.7
    )
    with pytest.raises(UsageError, match="th, ic1, diode"):
        foxden.preview("vo2", "roi")

    for text in (
        "\ufeffA title\r\nq;I\r\n1,5;2\r\n\r\n2,5;4\r\n",
        "# q I\n1.5 2\n2.5 4",
        "q,I\n1.5,2\n2.5,4\n",
    ):
        for encoding in ("utf-8", "utf-16"):
            Path("a.txt").write_text(text.removeprefix("\ufeff") if encoding == "utf-16" else text, encoding)
            shown = foxden.preview("a.txt").shown
            assert (shown.x.tolist(), shown.values.tolist(), shown.label) == ([1.5, 2.5], [2, 4], "I")


def test_what_cannot_be_previewed_says_why():
    Path("cut.nxs").write_bytes(scans.files("2025-1", "LaB6")["raw"]["scan_001/pattern.nxs"][:3000])
    Path("noise.bin").write_bytes(bytes(range(256)))
    for name in ("cut.nxs", "noise.bin"):
        with pytest.raises(FormatError, match="damaged"):
            foxden.preview(name)
    with pytest.raises(UsageError, match="no file here"):
        foxden.preview(".")
    Path("notes").write_text("Beam lost at two.")
    with pytest.raises(UsageError, match="no columns of numbers"):
        foxden.preview("notes").plot()


@pytest.mark.parametrize(
    "text",
    [
        "x,a,b\n1,,5\n2,7,6\n3,,7\n",
        "x\ta\tb\n1\t\t5\n2\t7\t6\n3\t\t7\n",
        "time,x,sample,b\n2025-01-01 10:00,1,CeO2,5\n2025-01-01 10:01,2,CeO2,6\n2025-01-01 10:02,3,CeO2,7\n",
        "x b\n1,0 5,0\n2,0 6,0\n3,0 7,0\n",
        "x\tb\n1\t\t5\n2\t\t6\n3\t\t7\n",
    ],
)
def test_a_cell_without_a_number_shifts_no_column(text):
    Path("table.csv").write_text(text)
    shown = foxden.preview("table.csv", "b").shown
    assert (shown.x_label, shown.x.tolist(), shown.values.tolist()) == ("x", [1, 2, 3], [5, 6, 7])


def test_a_camera_image_in_a_data_group_is_preferred_to_a_larger_flat_field():
    with h5py.File("camera.h5", "w") as file:
        file["flat"] = np.ones((50, 50))
        file["data/camera"] = np.ones((10, 12, 3), "uint8")
        file["data"].attrs["NX_class"] = "NXdata"
    assert foxden.preview("camera.h5").shown.values.shape == (10, 12)
    Path("new.h5").touch()
    with pytest.raises(FormatError, match="is empty"):
        foxden.preview("new.h5")
