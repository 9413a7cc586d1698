"""Work that was stored on one system, or by one Python, is not outdated on another."""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cubelens
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.project.folder import read_project
from cubelens.plugins.registry import make_measure

PROJECT = Path(__file__).parent / "format_1" / "trial.cubelens"
COMPRESS = gzip.compress


def written_on(system, data):
    return data[:9] + bytes([system]) + data[10:]


@pytest.mark.parametrize("system", [10, 255])
def test_an_image_is_packed_alike_on_every_system(system, monkeypatch):
    here = PackedImage.of(np.eye(5, dtype=bool))
    monkeypatch.setattr(gzip, "compress", lambda *given, **options: written_on(system, COMPRESS(*given, **options)))
    assert PackedImage.of(np.eye(5, dtype=bool)) == here


def test_a_white_region_keeps_its_signature_under_another_zlib(monkeypatch):
    monkeypatch.setattr(gzip, "compress", lambda data, **_: COMPRESS(data, compresslevel=0, mtime=0))
    stored, opened = read_project(PROJECT, make_measure).experiment.scans, cubelens.load_project(PROJECT).scans
    assert any(scan.source.white_region for scan in stored)
    assert [scan.signature.content for scan in opened] == [scan.signature.content for scan in stored]


@pytest.mark.parametrize("system", [10, 255])
def test_objects_found_on_another_system_are_outdated_only_by_another_mask(system):
    scan = next(scan for scan in cubelens.load_project(PROJECT).scans if scan.objects and scan.mask.inside)

    def is_outdated(mask):
        digest = PackedImage(written_on(system, PackedImage.of(mask).data)).digest
        return replace(scan, objects=replace(scan.objects, mask=digest)).objects_outdated

    assert not is_outdated(scan.mask.inside.array)
    assert is_outdated(~scan.mask.inside.array)
