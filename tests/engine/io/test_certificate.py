"""Reading the certificate of a white panel."""

import pytest
import xlsxwriter

from cubelens import CubelensError
from cubelens.engine.io.certificate import read_certificate

WAVELENGTHS, REFLECTANCE = (400, 700.5, 1000), (0.99, 0.955, 0.9)


@pytest.mark.parametrize(
    "content",
    [
        b"400,0.99\n700.5,0.955\n1000,0.9\n",
        b"wavelength, reflectance\r\n400, 0.99\r\n700.5, 0.955\r\n1000, 0.9",
        "Prüfschein Nr. 17, 2024\n\nλ (nm);R (%)\n400;99\n;\n700,5;95,5\n1000;90\n\nEnde".encode(),
        "Wellenlänge\tReflexion\n400\t0,99\n700,5\t0,955\n1000\t0,9\n".encode("utf-16"),
        "Größe µm\n  1.0   0.9\n0.7005  0.955\n0.4 0.99\n".encode("cp1252"),
        b'"nm","R"\n"400","99%"\n"700,5","95,5 %"\n"1000","90%"\n',
        b",Reflectance,Uncertainty,Wavelength\n0,.99,.01,400\n1,.955,.01,700.5\n2,.9,.02,1000\n",
        "400;0,99\n700,5;0,955\n1\u00a0000;0,9\n".encode(),
        b"400 0,99\n700,5 0,955\n1000 0,9\n",
    ],
)
def test_a_certificate_as_it_may_be_saved(tmp_path, content):
    (tmp_path / "panel.csv").write_bytes(content)
    certificate = read_certificate(tmp_path / "panel.csv")
    assert (certificate.wavelengths, certificate.reflectance) == (WAVELENGTHS, REFLECTANCE)


def test_a_workbook_with_a_cover_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "panel.xlsx") as book:
        book.add_worksheet().write("A1", "Certificate of calibration")
        sheet = book.add_worksheet()
        sheet.write_column("B3", ["nm", *WAVELENGTHS])
        sheet.write_column("C3", ["R", *REFLECTANCE])
    assert read_certificate(tmp_path / "panel.xlsx").reflectance == REFLECTANCE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        ("400;0.99\n500;n/a\n600;0.9", "line 2"),
        ("nm;R\n4OO;0.99\n500;0.9\n600;0.9", "line 2"),
        ("400;0.99\n400;0.5\n600;0.9", "two values"),
        ("400;0,99\n1.000;0,9", "thousands"),
        ("400,0,99\n500,0,98", "3 columns"),
        ("400;990\n500;980", "between 0 and 1"),
    ],
)
def test_an_unclear_certificate_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "panel.csv").write_text(text)
    with pytest.raises(CubelensError, match=message):
        read_certificate(tmp_path / "panel.csv")
