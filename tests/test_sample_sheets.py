import zipfile
from xml.sax.saxutils import escape

import pandas as pd
import pytest

import jaxsed
from jaxsed import InputError
from jaxsed.io.samples.reading import read_samples
from jaxsed.io.samples.titles import read_title
from jaxsed.io.samples.variables import VARIABLES

EXPECTED = [
    ("a", {"mw": 25100, "r30": 0.05, "sec_r1": 0.215}),
    ("b", {"mw": 36300, "sec_r1": 0.5}),
]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
    return [(row.name, row.values) for row in read_samples(tmp_path / "sheet.csv").samples]


def workbook(path, **sheets):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = "".join(
        f'<Relationship Id="{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>'
        for n in sheets
    )
    root = f'<Relationship Id="w" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        file.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>'
        )
        file.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            file.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>"
            )
    return path


@pytest.mark.parametrize(
    "text",
    [
        "name,mw,r30,sec_r1\na,25100,0.05,0.215\nb,36300,,0.5\n",
        "Queue for May;;;\r\n;;;\r\nSample ID;Mol. weight (kDa);R₃₀;SEC R1 [%]\r\n"
        "a;25,1;0,05;21,5\r\n;;;\r\nb;36,3;n.d.;50\r\nMean;30,7;;\r\n",
        'Protein,MW,R30,SECR1\na,"25,100",0.05,21.5%\nb,36.3 kDa,#N/A,50 %\n\nMade by us\n',
        "\tMW\tR30\tSEC_R1\n\tkDa\t-\t%\na\t25.1\t0.05 ± 0.01\t21.5\nb\t36.3\t-\t50\n",
        "Sample,a,b\nMW,25.1,36.3\nR30,0.05,\nSEC_R1,0.215,0.5\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dialects(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == EXPECTED


def test_workbooks_and_tables_in_memory(tmp_path):
    rows = [["Name", "MW/kDa", "R30", "SEC_R1 (%)"], ["a", 25.1, 0.05, 0.215], ["b", 36.3, "", 0.5]]
    frame = pd.DataFrame([values for _, values in EXPECTED], index=["a", "b"])
    tables = (
        workbook(tmp_path / "one.xlsx", Notes=[["Read me"]], Samples=rows),
        frame,
        [{"name": name} | values for name, values in EXPECTED],
        frame.reset_index(names="id").to_dict("list"),
    )
    for table in tables:
        assert [(row.name, row.values) for row in read_samples(table).samples] == EXPECTED
    assert (jaxsed.info(tables[0])["kind"], jaxsed.info(tables[0])["count"]) == ("samples", 2)
    two = workbook(tmp_path / "two.xlsx", May=rows, June=rows[:2])
    assert len(read_samples(two, "june").samples) == 1
    with pytest.raises(InputError, match="several sheets"):
        read_samples(two)


def test_all_of_table_1_by_symbol_and_by_key():
    assert len(VARIABLES) == 21
    for key, entry in VARIABLES.items():
        for title in (key, entry.symbol, entry.symbol.replace("_", "")):
            assert read_title(title).name == key


@pytest.mark.parametrize(
    ("title", "meaning"),
    [
        ("Melting temperature (°C)", "tm"),
        ("Soluble yield score (1-5)", "yld_s"),
        ("Dis_max (no tag)", "dis_t"),
        ("Longest disordered stretch (aa)", "dis_max"),
        ("MW (DLS)", "dls_mw"),
        ("DLS MW ratio", "dls_mr"),
        ("% polydispersity", "dls_p"),
        ("Average hydropathy", "hyd_av"),
        ("Viscosity (C P)", "dls.viscosity_cp"),
        ("MW (k Da)", "mw"),
        ("DSF file", "dsf"),
        ("DSF R30", "r30"),
        ("Tm SD", ""),
        ("MW (SEC)", ""),
        ("Yield", ""),
    ],
)
def test_titles(title, meaning):
    assert read_title(title).name == meaning


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("name,MW\n", "no samples"),
        ("Temperature,A1\n25,0.1\n26,0.2\n", "no column"),
        ("name,MW,R30\na,25,low\n", "row 2, under 'R30': 'low' is not a number"),
        ("name,MW,SEC_R1\na,25,21.5\n", "mark percentages"),
        ("name,MW (kDa)\na,45000\n", "outside the range of MW"),
        ("name,Yld_S (mg/L)\na,4\n", "cannot be given in mg/L"),
        ("name,MW,Molecular weight\na,25,26\n", "mean the same"),
        ("name,MW,R30\na,25,1,0,05\n", "more cells than"),
        ("name;MW;DLS_MR\na;45;1,880\n", "decimals or thousands"),
    ],
)
def test_refusals_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
