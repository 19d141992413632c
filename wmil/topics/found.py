"""Draft a codebook: cluster complaints and praise, and keep the specific matters."""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from wmil.topics import clusters
from wmil.topics.codebook import STRICTNESS, Centres, Codebook, untaught
from wmil.topics.names import Wording, is_same_name, wordings
from wmil.topics.roles import Roles, roles_of
from wmil.topics.sample import Sample
from wmil.topics.space import membership, unit_rows
from wmil.topics.specificity import is_foreign, is_formula, signs_of
from wmil.topics.topic import COMPLAINT, PRAISE, Topic

MAX_CENTRES = {COMPLAINT: 130, PRAISE: 35}
MAX_TOPICS = {COMPLAINT: 60, PRAISE: 15}
MIN_PASSAGES = 6
# The similarity from which two clusters are one matter: of their centres or, with an encoder, the
# mean of that and of its own two, for their passages and for their names.
DUPLICATES, ENCODED_DUPLICATES = 0.8, 0.54
MIN_REQUEST = 0.35  # the share of a request's passages that are worded as one
SCALE, THRESHOLD = 13.0, 2.7  # for similarities in units of a typical passage's to its centre
MAX_SPILL, SPILL_PASSAGES = 1.7, 20
MERIT = 0.8  # of the log-odds that a cluster is specific, beside the logarithm of its size


class _Draft(NamedTuple):
    """The topics of one side, and all its centres, each with its topic's number or −1."""

    topics: list[Topic]
    centres: np.ndarray
    owners: np.ndarray
    pool: np.ndarray  # the positions in `sample.read` of the passages that were clustered
    sizes: np.ndarray  # how many of those each topic's clusters have


def _topic(wording: Wording, kind: Literal["complaint", "request", "praise"]) -> Topic:
    sayings = [f"“{saying}”" for saying in (wording.name.lower(), *wording.sayings)]
    noun = {"complaint": "Complaints", "request": "Requests", "praise": "Praise"}[kind]
    description = f"{noun} in words such as {', '.join(sayings)}."
    return Topic("", wording.name, kind, None, list(wording.phrases), description=description)


def _likeness(
    sample: Sample,
    centres: np.ndarray,
    members: sparse.csr_array,
    pool: np.ndarray,
    names: dict[int, str],
) -> np.ndarray:
    """Tell by how much each pair of named clusters is more similar than duplicates need to be."""
    if not (sample.encoder and names) or sample.encoded is None:
        return centres @ centres.T - DUPLICATES
    encoded = members @ (sample.encoded[pool] - sample.space.centre)
    of_names, named = np.zeros_like(encoded), sample.encoder.encode(pa.array(names.values()))
    # Among few names the mean is itself one of them, so it is drawn towards 0.
    of_names[list(names)] = named - named.sum(axis=0) / (len(named) + 5)
    views = centres, unit_rows(encoded), unit_rows(of_names)
    return np.mean([view @ view.T for view in views], axis=0) - ENCODED_DUPLICATES


def _merge_duplicates(names: dict[int, str], likeness: np.ndarray, limit: int) -> list[list[int]]:
    """Go through the named clusters, and let each join the group that it is like, or start one."""
    groups = list[list[int]]()
    for at, name in names.items():
        fits = [likeness[at, own].mean() + is_same_name(names[own[0]], name) for own in groups]
        if max(fits, default=-1) >= 0:
            groups[np.argmax(fits)].append(at)
        elif len(groups) < limit:
            groups.append([at])
    return groups


def _draft_side(sample: Sample, roles: Roles, side: int) -> _Draft:
    is_own, is_request = sample.sides[sample.read] == side, roles.request > 0.5
    pool = np.flatnonzero(is_own | is_request if side == COMPLAINT else is_own & ~is_request)
    rows, vectors = sample.read[pool], sample.refined[pool]
    mass = np.linalg.norm(sample.held[rows] @ sample.space.table, axis=1)  # a verdict has little
    centres, nearest, typical = clusters.cluster(
        vectors, sample.held[rows], mass.clip(0, 2.5), MAX_CENTRES[side], MIN_PASSAGES
    )
    topics, owners = list[Topic](), np.full(len(centres), -1)
    if not len(centres):
        return _Draft(topics, centres, owners, pool, owners)
    members, signs = (
        membership(nearest, len(centres)),
        signs_of(sample, roles, centres, pool, nearest),
    )
    size = members.sum(axis=1).clip(1)
    ranked = np.argsort(-np.log(size) - MERIT * signs.specificity, kind="stable")
    is_matter = signs.is_specific & ~is_foreign(sample, members, rows)
    is_matter &= ~is_formula(sample, roles, centres, pool, side)
    ranked = ranked[is_matter[ranked]].tolist()
    passages = [rows[nearest == at] for at in ranked]
    worded = dict(zip(ranked, wordings(sample, passages, [side] * len(ranked)), strict=True))
    names = {at: wording.name for at, wording in worded.items() if wording.name}
    requests = members @ roles.request[pool]
    for own in _merge_duplicates(
        names, _likeness(sample, centres, members, pool, names), MAX_TOPICS[side]
    ):
        owners[own] = len(topics)
        kind: Literal["request", "complaint"] = (
            "request" if requests[own].sum() > MIN_REQUEST * size[own].sum() else "complaint"
        )
        topics.append(_topic(worded[own[0]], "praise" if side == PRAISE else kind))
    strictness = (signs.tightness / typical).clip(1) ** -STRICTNESS
    return _Draft(
        topics,
        centres * strictness.astype(np.float32)[:, None],
        owners,
        pool,
        np.bincount(owners + 1, size)[1:],
    )


def _spills(draft: _Draft, logits: np.ndarray) -> np.ndarray:
    """Tell by how much each topic's threshold must rise to keep it to `MAX_SPILL` times its size.

    A vague centre is somewhat near to much that belongs to others, and would outgrow them all.
    """
    ranked = np.vstack([-np.sort(-logits[draft.pool], axis=0), np.zeros(logits.shape[1])])
    most = np.minimum(MAX_SPILL * draft.sizes + SPILL_PASSAGES, len(draft.pool)).astype(int)
    return ranked[most, np.arange(len(most))].clip(0)


def draft_codebook(sample: Sample) -> Codebook:
    """Find and name the sample's topics, the likeliest matters first. They have no ids yet."""
    roles = roles_of(sample)
    complaints, praise = (_draft_side(sample, roles, side) for side in (COMPLAINT, PRAISE))
    topics, after = [*complaints.topics, *praise.topics], len(complaints.topics)
    centres = Centres(
        np.vstack([complaints.centres, praise.centres]),
        np.r_[complaints.owners, np.where(praise.owners < 0, -1, praise.owners + after)],
        np.repeat([COMPLAINT, PRAISE], [len(complaints.owners), len(praise.owners)]),
    )
    is_typical = sample.sides[sample.read] == (COMPLAINT if after else PRAISE)
    classifiers = []
    for vectors in (sample.vectors[sample.read], sample.refined):
        similarity = (vectors[is_typical] @ centres.vectors.T).max(axis=1, initial=0.1)
        scale = SCALE / np.median(similarity) if topics else 0
        loose = untaught(topics, scale, THRESHOLD, vectors.shape[1])
        logits = Codebook(topics, sample.space, centres, loose, loose).logits(
            loose, vectors, sample.passages.cues[sample.read]
        )
        spills = np.r_[_spills(complaints, logits[:, :after]), _spills(praise, logits[:, after:])]
        classifiers.append(untaught(topics, scale, THRESHOLD + spills, vectors.shape[1]))
    quick, careful = classifiers
    return Codebook(topics, sample.space, centres, quick, careful, encoder=sample.encoder)
