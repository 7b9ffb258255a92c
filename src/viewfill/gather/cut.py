"""Turn evidence at pixels into whole things, by a minimum cut that follows the picture's edges."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from viewfill.align.facets import Facets
from viewfill.arrays import Array, Mask

_UNIT = 20  # capacities are whole numbers


def cut_out(facets: Facets, evidence: Array, cohesion: float) -> Mask:
    """The region with the greatest sum of `evidence`, less `cohesion` for each pixel of its outline off an edge."""
    count = len(facets)
    pull = np.bincount(facets.labels.ravel(), evidence.ravel(), count)
    bond = np.bincount(facets.border, cohesion * (0.1 + np.exp(-facets.step / 15)), len(facets.first))
    nodes, inside, outside = np.arange(count), count, count + 1
    tails = np.concatenate([facets.first, facets.second, np.where(pull > 0, inside, nodes)])
    heads = np.concatenate([facets.second, facets.first, np.where(pull > 0, nodes, outside)])
    capacity = np.rint(_UNIT * np.concatenate([bond, bond, np.abs(pull)])).astype(np.int32)
    graph = csr_array((capacity, (tails.astype(np.int32), heads.astype(np.int32))), (count + 2,) * 2)
    spare = (graph - maximum_flow(graph, inside, outside).flow) > 0
    chosen = np.zeros(count + 2, bool)
    chosen[breadth_first_order(spare, inside, return_predecessors=False)] = True
    return chosen[facets.labels]
