"""Reads the visits in Score-P's own profile.cubex, which may have several roots. pycubexr refuses those."""

import tarfile
from collections import Counter
from xml.etree import ElementTree

import numpy as np
from pycubexr.parsers.index_parser import parse_index
from pycubexr.utils.custom_tarinfo import TarInfoWithoutCheck


def _paths(parent, names, path=()):
    for node in parent.findall("cnode"):
        inner = (*path, names[node.get("calleeId")])
        yield inner
        yield from _paths(node, names, inner)


def visits(path):
    """As cube.Cube.values gives them. CubeWriter 4.8 writes wrong tar checksums."""
    with tarfile.open(path, tarinfo=TarInfoWithoutCheck) as archive:
        anchor = ElementTree.parse(archive.extractfile("anchor.xml"))
        id = anchor.find("metrics/metric[uniq_name='visits']").get("id")
        index = parse_index(index_file=archive.extractfile(f"{id}.index"))
        data = archive.extractfile(f"{id}.data").read().removeprefix(b"CUBEX.DATA")
    names = {region.get("id"): region.findtext("name") for region in anchor.iter("region")}
    paths, found = list(_paths(anchor.find("program"), names)), Counter()
    rows = np.frombuffer(data, f"{index.endianness_format}u8").reshape(len(index.tree_indices), -1)
    for group in anchor.iter("locationgroup"):
        for location in group.iter("location"):
            for position, count in zip(index.tree_indices, rows[:, int(location.get("Id"))].tolist(), strict=True):
                found[paths[position], group.findtext("name"), location.findtext("name")] += count
    return +found
