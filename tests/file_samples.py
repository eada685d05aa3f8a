"""A small file of each format, written without jaxsed, with the function that reads it whole."""

import gzip
import io
import json
import struct
import tarfile
import zipfile
from collections.abc import Callable
from typing import NamedTuple

import h5py
import numpy as np
from test_io_openauc import auc
from test_io_support import scan_text

from jaxsed.batch.jobs import read_jobs
from jaxsed.crystal import hyxg, trees
from jaxsed.io import curves, distributions, fasta, mrc, particles, runs, series, structures
from jaxsed.io.arrays import read_numbers
from jaxsed.io.exports import chromatograms, melts, opening, scattering
from jaxsed.io.nmr import reading as nmr
from jaxsed.io.photons import dragonfly, open_photons
from jaxsed.io.samples.reading import read_samples
from jaxsed.io.snapshots import open_snapshots
from jaxsed.settings.xfel import Reading

X = np.arange(25.0, 45.0)
Y = (1500 / (1 + np.exp((35 - X) / 2)) + 200).round(2)
POINTS = list(zip(X, Y, strict=True))
RESIDUES = [(k, round(9 * np.sin(k), 2)) for k in range(2, 12)]


class Sample(NamedTuple):
    name: str
    content: bytes
    read: Callable
    beside: tuple[tuple[str, bytes], ...] = ()

    def write(self, folder, content=None):
        for name, own in (*self.beside, (self.name, self.content if content is None else content)):
            (folder / name).write_bytes(own)
        return folder / self.name


def rows(head, form, table, foot=""):
    return (head + "".join(form.format(*row) + "\n" for row in table) + foot).encode()


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def tarred(name, content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        entry = tarfile.TarInfo(name)
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def hdf5(**arrays):
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file.update(arrays)
    return buffer.getvalue()


def workbook(*sheets):
    """Each sheet is a list of rows, or a mapping of places such as B2 to cells."""

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    members, names, links = {}, "", ""
    for n, sheet in enumerate(sheets, 1):
        if not isinstance(sheet, dict):
            places = ((r, c, v) for r, row in enumerate(sheet, 1) for c, v in enumerate(row))
            sheet = {f"{chr(65 + c)}{r}": value for r, c, value in places}
        body = "".join(f"<row>{cell(*pair)}</row>" for pair in sheet.items())
        members[f"xl/worksheets/sheet{n}.xml"] = (
            f"<worksheet><sheetData>{body}</sheetData></worksheet>"
        )
        names += f'<sheet name="S{n}" sheetId="{n}" r:id="rId{n}"/>'
        target = f'Target="worksheets/sheet{n}.xml"'
        links += f'<Relationship Id="rId{n}" Type="{_OFFICE}/worksheet" {target}/>'
    book = f'<Relationship Id="rId1" Type="{_OFFICE}/officeDocument" Target="xl/workbook.xml"/>'
    members["_rels/.rels"] = f"<Relationships>{book}</Relationships>"
    members["xl/workbook.xml"] = (
        f'<workbook xmlns:r="{_OFFICE}"><sheets>{names}</sheets></workbook>'
    )
    members["xl/_rels/workbook.xml.rels"] = f"<Relationships>{links}</Relationships>"
    return zipped(members)


_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def mwrs(number=1, *, version="1.4", colours=(250, 260, 260), size=12):
    """Row k of its readings counts up from 10,000 (k + 1)."""
    speeds = [40_000] * (version != "1.0") + [40_010]
    raw = struct.pack(f">BcH{len(speeds)}HH", 2, b"B", number, *speeds, 201)
    raw += struct.pack(">fI4H", 1e10 * number, 600 * number, size, 5900, 25, len(colours))
    levels = 10_000 * (1 + np.arange(len(colours)))[:, None] + np.arange(size)
    return raw + np.array(colours, ">u2").tobytes() + levels.astype(">i4").tobytes()


def mwrs_settings(version="1.4", intensity="N"):
    return (
        f'<settings_mwrs_experiment version="{version}">'
        f'<runID name="run7" take_intensity="{intensity}"><cell id="02">'
        '<channel id="A" sample="water"/><channel id="B" sample="BSA"/></cell></runID>'
        "</settings_mwrs_experiment>"
    ).encode()


def unicorn(volumes=X, amplitudes=Y, padding=70):
    """Injected at 25 ml, with two fractions."""

    def array(values):
        head = b"\x00\x01\x00\x00\x00\xff".ljust(22, b"\x00") + len(values).to_bytes(4, "little")
        return head + b"\x0b" + values.astype("<f4").tobytes() + b"\x0b"

    def events(kind, *pairs):
        each = "<Event><EventVolume>{}</EventVolume><EventText>{}</EventText></Event>"
        listed = rows("", each, pairs).decode()
        return f'<EventCurve EventCurveType="{kind}"><Events>{listed}</Events></EventCurve>'

    description = (
        '<Chromatogram><Curves><Curve CurveDataType="UV"><Name>UV 1_280</Name><CurvePoints>'
        "<BinaryCurvePointsFileName>Chrom.1_1_True</BinaryCurvePointsFileName></CurvePoints>"
        f"</Curve></Curves><EventCurves>{events('Injection', (25, ''))}"
        f"{events('Fraction', (30, 'A1'), (31, 'A2'))}</EventCurves></Chromatogram>"
    )
    points = zipped(
        {"CoordinateData.Volumes": array(volumes), "CoordinateData.Amplitudes": array(amplitudes)}
    )
    return {"x/Chrom.1.Xml": description, "x/Chrom.1_1_True": points + bytes(padding)}


def emc(count=2, pixels=9):
    return np.array([count, pixels, *[0] * 254, 2, 1, 1, 0, 0, 3, 5, 7, 4], "<i4").tobytes()


def mrcs(count=2, box=8):
    head = struct.pack("<10i3f", box, box, count, 2, 0, 0, 0, box, box, 1, 8, 8, 1)
    return head.ljust(1024, b"\0") + np.arange(128, dtype="<f4").tobytes()


def _cryosparc():
    fields = [("uid", "<u8"), ("blob/path", "S8"), ("blob/idx", "<u4"), ("blob/psize_A", "<f4")]
    fields += [("blob/shape", "<u4", 2), ("alignments3D/pose", "<f4", 3)]
    fields += [("alignments3D/shift", "<f4", 2)]
    fields += [(f"ctf/{name}", "<f4") for name in ("accel_kv", "cs_mm", "amp_contrast", "df1_A")]
    optics = (300, 2.7, 0.1, 1e4)
    return npy(np.array([(k, "a.mrcs", k, 1, 8, 0.3, 0.5, *optics) for k in (0, 1)], fields))


def _detector():
    x, y = np.mgrid[-2:3, -2:3].reshape(2, -1) * 5.0
    q = 100 * np.array([x, y, 100 + 0 * x]) / np.sqrt(x * x + y * y + 1e4) - [[0], [0], [100]]
    return rows("25 100 100\n", "{:.5f} {:.5f} {:.5f} 1.0 0", q.T)


def _scans(path):
    return runs.describe(path), runs.read(path, wavelength=260 if ".mwrs" in path.name else None)


def _particles(path):
    found = particles.read_particles(path)
    return particles.describe(path), found.stacks.read(np.arange(1))


def _melts(path):
    return melts.select_channel(opening.read(path, "dsf"), None)


def _trace(path):
    return chromatograms.select_trace(opening.read(path, "sec"), None)


def _rdcs(path):
    return nmr.read(path, "rdc")


def _photons(path):
    return open_photons(path, Reading())[:2]


def _snapshots(path):
    return open_snapshots(path)[:5]


_ATOMS = [
    (k + 1, name, k // 3 + 1, 1.4 * k, name[0]) for k, name in enumerate(["N", "CA", "C"] * 2)
]
_PDB = rows(
    "", "ATOM  {:5}  {:3} ALA A{:4}    {:8.3f}   0.000   0.000  1.00  0.00           {}", _ATOMS
)
_CIF = "id label_atom_id label_comp_id auth_asym_id auth_seq_id Cartn_x Cartn_y Cartn_z type_symbol"
_AXES = "".join(f"(resid 500 and name {name})" for name in ("OO", "Z", "X", "Y"))
_RDC = "Seq_ID_1 Atom_ID_1 Seq_ID_2 Atom_ID_2 Val Val_err"
_RELION = "ImageName ImagePixelSize Voltage SphericalAberration AmplitudeContrast DefocusU AngleRot"
_DELAYS = np.geomspace(1, 1e5, 20)
_STACK, _SCAN = (("a.mrcs", mrcs()),), scan_text().encode()


def _loop(prefix, tags):
    return "data_a\nloop_\n" + "".join(f"{prefix}{tag}\n" for tag in tags.split())


SAMPLES = [
    Sample("00001.RA1", _SCAN, _scans),
    Sample("run.auc", auc(), _scans),
    Sample("a.2.B.x.1.mwrs", mwrs(), _scans, (("a.mwrs.xml", mwrs_settings()),)),
    Sample("b.mwrs.xml", mwrs_settings(), lambda p: runs.describe(p.parent), (("b.mwrs", mwrs()),)),
    Sample("run.zip", zipped({"00001.RA1": _SCAN}, zipfile.ZIP_DEFLATED), _scans),
    Sample("run.tar", tarred("00001.RA1", _SCAN)[:4096], _scans),
    Sample("prior.csv", rows("s,c(s)\n", "{},{}", POINTS), distributions.read_distribution),
    Sample(
        "series.csv",
        rows("A (uM);sw;error\n", "{};4.{};0.1", enumerate(range(3, 9), 1)),
        series.read_series,
    ),
    Sample("bme.dat", rows("# DATA=NOE\n", "n{}\t{} 0.5", RESIDUES), read_numbers),
    Sample("matrix.gz", gzip.compress(rows("", "{0}.5 {1} {1}", RESIDUES), mtime=0), read_numbers),
    Sample("matrix.npy", npy(np.eye(3)), read_numbers),
    Sample("matrix.h5", hdf5(matrix=np.eye(3)), read_numbers),
    Sample("points.csv", rows(",x,y,kind\n", '{0},{1},{1},"a, b"', RESIDUES), _snapshots),
    Sample("points.npy", npy(np.ones((3, 2, 2))), _snapshots),
    Sample(
        "curve.dat",
        rows("# q I err\n", "0.0{:.0f} {} 2.5", zip(X, Y[::-1], strict=True)),
        curves.read_curve,
    ),
    Sample("rdc.csv", rows("residue,RDC (Hz),error\n", "{},{},0.5", RESIDUES), _rdcs),
    Sample(
        "rdc.tab",
        rows(
            "VARS RESID_I ATOMNAME_I RESID_J ATOMNAME_J D DD W\n",
            "{0} N {0} H {1} 1.0 1.0",
            RESIDUES,
        ),
        _rdcs,
    ),
    Sample("rdc.txt", rows("", "{}N-H {}", RESIDUES), _rdcs),
    Sample(
        "rdc.tbl",
        rows(
            "",
            f"assign {_AXES}(resid {{0}} and name N)(resid {{0}} and name HN) {{1}} 0.2",
            RESIDUES[:3],
        ),
        _rdcs,
    ),
    Sample(
        "rdc.str", rows(_loop("_RDC.", _RDC), "{0} N {0} H {1} 0.5", RESIDUES, "stop_\n"), _rdcs
    ),
    Sample(
        "shifts.list",
        rows("Assignment w1 w2\n", "A{}N-H 12{}.5 8.1", enumerate(range(8), 2)),
        lambda p: nmr.read(p, "shift"),
    ),
    Sample(
        "two.pdb", b"MODEL 1\n%bENDMDL\nMODEL 2\n%bENDMDL\n" % (_PDB, _PDB), structures.describe
    ),
    Sample(
        "one.cif",
        rows(_loop("_atom_site.", _CIF), "{} {} ALA A {} {:.1f} 0 0 {}", _ATOMS),
        structures.describe,
    ),
    Sample("two.fasta", b">a first\nMKVLAAGIW\nHHHHHH*\n>b\nMSTEQ\n", fasta.read_sequences),
    Sample("melt.csv", rows("Temperature,A1,A2\n", "{0},{1},{1}", POINTS), _melts),
    Sample("long.txt", rows("Well\tTemperature\tFluorescence\n", "A1\t{} °C\t{}", POINTS), _melts),
    Sample("melt.xlsx", workbook([("Temperature", "A1"), *POINTS]), _melts),
    Sample("sec.txt", rows("UV\t\nml\tmAU\n", "{}\t{}", POINTS), _trace),
    Sample("unicorn.zip", zipped(unicorn()), _trace),
    Sample(
        "dls.csv",
        rows(
            "Delay (us),BSA\n",
            "{:.1f},{:.4f}",
            zip(_DELAYS, 1 + np.exp(-_DELAYS / 90), strict=True),
        ),
        scattering.read_scattering,
    ),
    Sample(
        "sizes.csv",
        b"Item,Radius (nm),%PD,Peak 1 Radius (nm)\na,2.5,12,2.4\nb,3.5,20,3.1\n",
        scattering.read_scattering,
    ),
    Sample(
        "plate.csv", b",1,2,3\nA,apo,apo,holo\nB,wt,wt,holo\n", lambda p: melts.read_plate_map(p)[0]
    ),
    Sample("samples.csv", b"name,MW (kDa),R30,Yld_S\na,36.3,0.1,3\nb,20 kDa,12%,4\n", read_samples),
    Sample("tree.json", json.dumps(hyxg.hyxg1()).encode(), trees.read_model),
    Sample(
        "jobs.toml",
        b'[[job]]\ncommand = "sv fit"\ninputs = ["00001.RA1"]\n'
        b'options = { s-range = "1:15", ff0 = 1.2 }\n',
        lambda p: read_jobs(p, p.parent / "out"),
        (("00001.RA1", _SCAN),),
    ),
    Sample("a.mrc", mrcs(), mrc.read_map),
    Sample(
        "a.star",
        rows(_loop("_rln", _RELION), "{}@a.mrcs 1.0 300 2.7 0.1 9000 10", [(1,), (2,)]),
        _particles,
        _STACK,
    ),
    Sample("a.cs", _cryosparc(), _particles, _STACK),
    Sample("a.emc", emc(), _photons),
    Sample("det.dat", _detector(), dragonfly.read_detector),
    Sample(
        "config.ini",
        b"[parameters]\ndetd = 300\nlambda = 6.2\ndetsize = 9\npixsize = 0.5\n",
        dragonfly.read_config,
    ),
]
