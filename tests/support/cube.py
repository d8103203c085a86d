"""Reads a .cubex file with pycubexr."""

from collections import Counter

import numpy as np
from pycubexr import CubexParser
from pycubexr.utils.exceptions import MissingMetricError


class Cube:
    def __init__(self, path):
        with CubexParser(path) as parser:
            (system,) = parser._anchor_result.system_tree_nodes
            self.regions = parser._anchor_result.regions
            self.metrics = {metric.name: metric for root in parser.get_metrics() for metric in root.get_all_children()}
            self.metric_count = sum(len(root.get_all_children()) for root in parser.get_metrics())
            self.groups = system.all_location_groups()
            self.locations = {one.id: (group.name, one.name) for group in self.groups for one in group.all_locations()}
            self.paths = {}
            for node in parser.all_cnodes():
                self.paths[node] = (*self.paths.get(node.parent, ()), node.region.name)
            self._stored = {}
            for name, metric in self.metrics.items():
                try:
                    self._stored[name] = parser.get_metric_values(metric)
                except MissingMetricError:
                    self._stored[name] = None

    def values(self, metric):
        """What is not zero, by (names of the call path, name of the process, name of the thread)."""
        found, stored = Counter(), self._stored[metric]
        for node, path in self.paths.items() if stored else ():
            if node.id not in stored.cnode_indices:  # pycubexr cannot make a row of zeros for extremes
                continue
            row = stored.cnode_values(node)
            row = row if isinstance(row, np.ndarray) else row.astype(float)
            for id in np.flatnonzero(row):
                found[(path, *self.locations[id])] += row[id].item()
        return dict(found)

    def by_path(self, metric):
        """The same, summed over the locations, with paths as `main/solve`."""
        found = Counter()
        for (path, *_), value in self.values(metric).items():
            found["/".join(path)] += value
        return dict(found)
