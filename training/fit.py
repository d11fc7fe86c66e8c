"""Fitting the model's trees and regressions, as the arrays that `ce_core.structure.model` runs."""

from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from ce_core.structure.kinds import KINDS
from training.teacher import Lesson

Arrays = dict[str, NDArray[Any]]

TREES = {
    "kind": (260, 32),
    "link": (400, 32),
    "table": (320, 32),
    "cut": (320, 16),
    "column": (200, 16),
    "row": (440, 16),
    "column_span": (280, 16),
    "row_span": (280, 16),
    "header": (180, 16),
}
"""For each question, the number of its trees, and of their leaves. A split's mask has bits for 32 at most."""
# The features that can only speak for an answer. This keeps the trees sound on pages unlike any that they saw.
_RISING = {
    "cut": ("gap", "gap_to_space", "gap_to_before", "gap_to_after", "channel", "wall", "tags_part"),
    "column": ("wall", "parted", "parted_here", "gap", "core_gap", "share_beside"),
    "row": ("rule", "share_ruled", "stacked_values", "step", "step_to_least", "step_to_median", "tags_part"),
    "table": ("tag_table", "column_figures", "row_figures", "near_row_figures", "frame_walls", "rules_near", "walls"),
    "heading": (
        "tag_heading",
        "is_bookmarked",
        "block_boldness",
        "mean_boldness",
        "space_above",
        "tint",
    ),
}
_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.07,
    "min_data_in_leaf": 40,
    "lambda_l2": 5,
    "max_delta_step": 3,
    "max_bin": 63,
    "feature_fraction": 0.2,  # no tree may lean on the few features that settle typeset pages but not real ones
    "bin_construct_sample_cnt": 40_000,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
_MANY = 100_000  # cases, beyond which the plain ones are thinned out
_KEPT = 0.4  # the share of plain cases that stay


def fit_trees(question: str, lesson: Lesson, seed: int) -> Arrays:
    (trees, leaves), (names, matrix, answers, weights) = TREES[question], lesson
    settings = _SETTINGS | {"seed": seed, "num_leaves": leaves}
    if len(matrix) > _MANY and answers.shape[1] == 1:
        is_drawn = np.random.default_rng(seed).random(len(matrix)) < _KEPT
        sample = lightgbm.Dataset(matrix[is_drawn].astype(np.float32), answers[is_drawn, 0])
        rough = lightgbm.train(settings | {"learning_rate": 0.4}, sample, 25)
        chances = np.concatenate([rough.predict(part.astype(np.float32)) for part in np.array_split(matrix, 20)])
        is_hard = abs(chances - answers[:, 0]) > 0.02
        matrix, answers, weights = (
            each[is_hard | is_drawn] for each in (matrix, answers, np.where(is_hard, weights, weights / _KEPT))
        )
    data = lightgbm.Dataset(matrix.astype(np.float32), answers[:, 0], weight=weights, params=settings).construct()
    forests = []
    for answer, column in zip(KINDS if question == "kind" else [question], answers.T, strict=True):
        rising = {"monotone_constraints": [int(name in _RISING.get(answer, ())) for name in names]}
        forests.append(lightgbm.train(settings | rising, data.set_label(column), trees))
    return {"names": np.array(names)} | as_arrays(forests, trees, leaves)


def as_arrays(forests: list[lightgbm.Booster], trees: int, most_leaves: int) -> Arrays:
    """A split that a tree lacks rules out no leaf."""
    shape = most_leaves - 1, len(forests), trees
    features, thresholds, left_leaves = (
        np.zeros(shape, np.uint16),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.uint32),
    )
    leaves = np.zeros((*shape[1:], most_leaves), np.float32)

    def walk(node: dict[str, Any], tree: tuple[int, int], first: int) -> int:
        """Numbers the leaves under a node from `first`, left to right, and returns the next free number."""
        if "leaf_value" in node:
            leaves[*tree, first] = node["leaf_value"]
            return first + 1
        middle, split = walk(node["left_child"], tree, first), (node["split_index"], *tree)
        features[split], thresholds[split] = node["split_feature"], node["threshold"]
        left_leaves[split] = (1 << middle) - (1 << first)
        return walk(node["right_child"], tree, middle)

    for answer, forest in enumerate(forests):
        for number, tree in enumerate(forest.dump_model()["tree_info"]):
            walk(tree["tree_structure"], (answer, number), 0)
    return {"features": features, "thresholds": thresholds, "left_leaves": left_leaves, "leaves": leaves}


def fit_regression(lesson: Lesson) -> Arrays:
    """A logistic regression, with a small penalty on its weights. The last weight is the intercept."""
    cases, answers = np.column_stack([lesson.matrix, np.ones(len(lesson.matrix))]), lesson.answers[:, 0]
    penalties = cases.var(axis=0) + 0.02  # so that a feature's unit does not matter

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds, penalised = cases @ weights, penalties * weights
        cost = (np.logaddexp(0, odds) - answers * odds).sum() + penalised @ weights
        return cost, cases.T @ (expit(odds) - answers) + 2 * penalised

    return {"names": np.array(lesson.names), "weights": minimize(loss, np.zeros(cases.shape[1]), jac=True).x}
