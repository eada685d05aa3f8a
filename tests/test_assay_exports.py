import re

import numpy as np
import pytest
from file_samples import unicorn, zipped

import jaxsed
from jaxsed.io.exports import chromatograms, melts
from jaxsed.io.exports.opening import read
from jaxsed.io.exports.scattering import read_scattering
from jaxsed.io.sheets import read_sheets

T = np.arange(25.0, 45.0, 0.5)
WELLS = {"A1": 1000.25 + T**2, "B2": 2000.5 - T}
ROWS = list(zip(T, *WELLS.values(), strict=True))


def lines(form, head="", rows=ROWS):
    return head + "".join(form.format(*row) + "\n" for row in rows)


WIDE = lines("{},{},{}", "Temperature,A1,B2\n")
FORMS = {
    "wide": WIDE,
    "titled": "Run of 3 May\n\nOperator,me\n\n" + WIDE + "\nMean,1,2\n",
    "decimal commas": WIDE.replace(",", ";").replace(".", ","),
    "quoted commas": lines('"{}","{}","{}"', "Temp (°C),A1,B2\n").replace(".", ","),
    "thousands": lines("{}\t{:,}\t{:,}", "T [C]\tA1\tB2\n"),
    "spaces": lines("{:8} {:10} {:10}", "Temperature (C) A1 B2\n"),
    "kelvin": lines("{},{},{}", "T (K),A1,B2\n", [(t + 273.15, a, b) for t, a, b in ROWS]),
    "units row": lines("{},{},{}", "Temperature,A1,B2\n°C,RFU,RFU\n"),
    "numbered rows": lines(
        "{},{},{},{}", "No.,Degrees,A1,B2\n", [(n, *row) for n, row in enumerate(ROWS, 1)]
    ),
    "pairs": lines("{0},{1},{0},{2}", "Temp,A1,Temp,B2\n"),
    "cycles": lines("7,{},9,{},{}", "Cycle,Temperature,Time (s),A1,B2\n"),
    "untitled axis": lines("{},{},{}", ",A1,B2\n"),
    "repeated header": lines(
        "{},{},{}", lines("{},{},{}", "T,A1,B2\n", ROWS[:20]) + "T,A1,B2\n", ROWS[20:]
    ),
    "remark": WIDE.replace("\n30.0,", "\n# paused\n\n30.0,"),
    "long": lines("A1,{0},{1}\nB2,{0},{2}", "well,temperature,value\n"),
    "rows": "".join(
        f"{name},{','.join(map(str, row))}\n" for name, row in ({"Temperature": T} | WELLS).items()
    ),
    "blocks": lines("\t1\t{1}\t{0}", "Segment  2 Plateau  1 Well  A1\n\tROX\n")
    + lines("\t1\t{2}\t{0}", "Segment  2 Plateau  1 Well  B2\n\tROX\n"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r")])
def test_every_form_of_a_plate_reads_alike(tmp_path, form, encoding, newline):
    (path := tmp_path / "plate.dat").write_text(FORMS[form], encoding, newline=newline)
    traces = melts.select_channel(read(path, "dsf"), None).traces
    assert [trace.name for trace in traces] == list(WELLS)
    for trace in traces:
        np.testing.assert_allclose([trace.x, trace.y], [T, WELLS[trace.name]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"Temperature,A1\n", "no melting curves"),
        (b">protein\nMKV\n", "no melting curves"),
        (b"PK\x03\x04broken", "truncated or damaged"),
        (b"\x11\x47\x11\x47....", "binary UNICORN"),
        (lines("{0:.0f};1,{0:03.0f}", "Temperature;A1\n").encode(), "decimals or thousands"),
        (
            b"T;A1\n"
            + b"".join(b"%d;%s\n" % (20 + n, b"1.002" if n % 2 else b"998") for n in range(20)),
            "decimals or thousands",
        ),
        (lines("{},{}", "Volume (ml),UV (mAU)\n").encode(), "holds chromatograms"),
    ],
)
def test_bad_files_say_why(tmp_path, content, cause):
    (path := tmp_path / "file.csv").write_bytes(content)
    with pytest.raises(jaxsed.InputError, match=cause):
        read(path, "dsf")


def test_a_ragged_sheet_past_the_limit_is_refused(tmp_path):
    (path := tmp_path / "file.csv").write_text("1," * 10_000 + "\n" + "1,2\n" * 10_000)
    with pytest.raises(jaxsed.InputError, match="cells"):
        read_sheets(path).sheets[0].numbers  # noqa: B018


@pytest.mark.parametrize("form", ["wide", "untitled axis", "repeated header", "long", "rows"])
@pytest.mark.parametrize(
    ("clean", "slip"),
    [
        ("2225.25", "22x5.25"),
        ("2225.25", "high"),
        ("35.5", "35.5.0"),
        ("25.0", "2S.0"),
        ("35.5", "about 35.5"),
        ("44.5", "44,5"),
    ],
)
def test_a_cell_that_is_no_number_is_named(tmp_path, form, clean, slip):
    text = FORMS[form].replace(",", ";")
    (path := tmp_path / "plate.csv").write_text(re.sub(rf"(?<!\d){clean}\b", slip, text, count=1))
    with pytest.raises(jaxsed.InputError, match=f"'{slip}', .* is not a number"):
        read(path, "dsf")


@pytest.mark.parametrize("mark", ["", "NaN", "#N/A", "n.d.", "-", "OVRFLW", "Undetermined"])
def test_a_mark_for_no_reading_leaves_a_gap(tmp_path, mark):
    (path := tmp_path / "plate.csv").write_text(WIDE.replace("2225.25", mark))
    assert T[np.isnan(read(path, "dsf").traces[0].y)].tolist() == [35]


def test_a_missing_reading_keeps_its_place_in_a_single_column(tmp_path):
    head = "Sampling Rate:\t1\nTotal Data Points:\t40\nY Axis Title:\tmV\nY Axis Multiplier:\t1\n"
    (path := tmp_path / "run.asc").write_text(lines("{1}", head).replace("2225.25", "NaN"))
    np.testing.assert_array_equal(read(path, "sec").traces[0].y[21:], WELLS["A1"][21:])
    path.write_text(path.read_text().replace("NaN", "1.2x3"))
    with pytest.raises(jaxsed.InputError, match=r"'1\.2x3'"):
        read(path, "sec")


RECORDS = "Name,Radius (nm),%Pd,Temperature (C),Viscosity (cP)\na,3.1,12.5,20.0,1.5\n"


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("(cP)", "(C P)"),
        ("(cP)", "[mPa s]"),
        (" (cP)", "_cP"),
        (" (cP)", ""),
        (" (C)", "(° C)"),
        ("(C),Viscosity (cP)\na,3.1,12.5,20.0", "(K),Viscosity (cP)\na,3.1,12.5,293.15"),
        ("%Pd", "% P d"),
    ],
)
def test_titles_of_measurements_as_they_are_typed(tmp_path, clean, typed):
    (path := tmp_path / "dls.csv").write_text(RECORDS.replace(clean, typed), "utf-8")
    (one,) = read_scattering(path).measurements
    wanted = {"radius_nm": 3.1, "pd_percent": 12.5, "celsius": 20, "viscosity_cp": 1.5}
    assert one.values == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("clean", "typed", "cause"),
    [
        ("Viscosity", "Viscosty", "'Viscosty (cP)' is not understood. Write 'Viscosity (cP)'"),
        ("(cP)", "(P)", "'Viscosity (P)' is not understood"),
        ("(C)", "(F)", "'Temperature (F)' is not understood"),
        ("12.5", "1.2x3", "'1.2x3', in the row of a, is not a number"),
    ],
)
def test_a_measurement_loses_nothing_in_silence(tmp_path, clean, typed, cause):
    (path := tmp_path / "dls.csv").write_text(RECORDS.replace(clean, typed))
    with pytest.raises(jaxsed.InputError, match=re.escape(cause)):
        read_scattering(path)


def test_samples_are_not_taken_for_statistics(tmp_path):
    names = ["S1", "S2", "Mean", "S", "%S", "S2", "S²", "Min"]
    rows = "".join(f"{name},3.1,12.5\n" for name in names)
    (path := tmp_path / "dls.csv").write_text("Name,Radius (nm),%Pd\n" + rows, "utf-8")
    assert [one.name for one in read_scattering(path).measurements] == ["S1", "S2"]


def test_a_unicorn_zip(tmp_path):
    (path := tmp_path / "run.zip").write_bytes(zipped(unicorn(T, T**2, padding=70_000)))
    export = read(path, "sec")
    run = chromatograms.select_trace(export, None)
    np.testing.assert_allclose([run.position, run.signal], [T - 25, T**2])
    assert export.traces[-1].labels == ("A1", "A2")


def renamed(members, name):
    return {
        path.replace("Chrom.1", name): each.replace("Chrom.1", name) if "Xml" in path else each
        for path, each in members.items()
    }


@pytest.mark.parametrize(("other", "own"), [("Copy of Chrom.1", "Chrom.1"), ("", "Lysozyme")])
def test_the_chromatogram_of_the_run_is_found_among_others(tmp_path, other, own):
    members = renamed(unicorn(T, T), other) if other else {}
    (path := tmp_path / "run.zip").write_bytes(zipped(members | renamed(unicorn(T, T**2), own)))
    np.testing.assert_allclose(chromatograms.select_trace(read(path, "sec"), None).signal, T**2)


COUNTS = {
    "dsf-dsfworld/*": 96,
    "dsf-htsdsf/*.xlsx": 384,
    "dsf-htsdsf/*2.txt": 6,
    "dsf-htsdsf/*1.txt": 79,
    "dsf-lightcycler/*": 384,
    "dsf-opticon/*": 48,
    "dsf-prometheus/*": 10,
    "dsf-pychemelt/*": 47,
    "dsf-quantstudio-da2/*": 39,
    "dsf-thermott/*.txt": 96,
    "dsf-thermott/*.csv": 11,
    "sec-appia/*.asc": 2,
    "sec-appia/*.txt": 3,
    "sec-appia/*.arw": 1,
    "sec-chromaplot/*": 1,
    "sec-chromr/*.csv": 2,
    "sec-chromr/*.txt": 5,
    "sec-unicorn-xls/*": 1,
    "dls-alv/0*": 1,
    "dls-alv/7*": 8,
    "dls-dynapro/*": 32,
    "dls-raynals-eupl/*": 2,
    "dls-zetasizer/*": 4,
}


@pytest.mark.parametrize("pattern", COUNTS)
def test_every_public_export_is_recognised_and_analysed(reference, pattern):
    files, assay = sorted(reference("data/assays").glob(pattern)), pattern[:3]
    assert files
    for file in files:
        found = jaxsed.info(file)
        assert (found["groups"][0]["assay"], found["count"]) == (assay, COUNTS[pattern])
        result = getattr(jaxsed.assays, assay)(file)
        assert result.converged
        assert result.count == (1 if assay == "sec" else COUNTS[pattern])
    for other in {"dsf", "sec", "dls"} - {assay}:
        with pytest.raises(jaxsed.InputError, match=f"Use jaxsed assay {assay}"):
            getattr(jaxsed.assays, other)(files[0])


def test_a_scattering_curve_is_no_correlogram(reference):
    assert jaxsed.info(reference("data/ensemble/saxs-sasbdb/SASDJQ4.dat"))["kind"] == "curves"
