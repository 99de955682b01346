"""Open the saved fit that a specification's anchors may name."""

import os
from dataclasses import replace
from pathlib import Path

from bayesirt.data.kinds import Data
from bayesirt.inference.result import load
from bayesirt.spec.setting_up import set_up
from bayesirt.spec.setup import Setup
from bayesirt.spec.specification import Specification


def with_anchors_opened(spec: Specification) -> Specification:
    """Put a Fit in the place of its path."""
    if isinstance(spec.anchors, str | os.PathLike) and Path(spec.anchors).suffix.lower() == ".nc":
        return replace(spec, anchors=load(spec.anchors))
    return spec


def setup_from(data: Data, spec: Specification, *, allow_flat: bool = False) -> Setup:
    """Set up a model, whose anchors may be a saved fit."""
    return set_up(data, with_anchors_opened(spec), allow_flat=allow_flat)
