"""Take the calibration, and the responses to score, from whatever holds them."""

import re
from typing import Literal, Protocol, runtime_checkable

from bayesirt.codes import Label
from bayesirt.data.kinds import Data
from bayesirt.data.matching import match_responses
from bayesirt.data.options import Names, select_some
from bayesirt.data.ratings import by_item
from bayesirt.data.responses import Responses
from bayesirt.data.wide import read_responses
from bayesirt.errors import InputError
from bayesirt.prob.bank import ItemBank
from bayesirt.prob.calibration import Calibration
from bayesirt.prob.item import Item


@runtime_checkable
class Calibrated(Protocol):
    """A Fit or an ItemBank, as the layers below `Fit` see one."""

    @property
    def calibration(self) -> Calibration:
        """The draws."""


type IdColumn = Label | Literal[False] | None
type Source = Calibrated | Item


def calibration_of(
    source: Source, items: Names | None = None, *, rated: bool = False
) -> Calibration:
    """Return the draws of a Fit, or the one draw of known parameters, for all items or some.

    If `rated`, an item stands once for each of its raters, as it does in the responses.
    """
    if isinstance(source, Item):
        source = ItemBank({source.family: source})
    known = source.calibration if rated else getattr(source, "item_calibration", source.calibration)
    return known if items is None else known.only(select_some(items, known.items, "items"))


def with_raters(source: Source, items: list[str]) -> Calibration:
    """Return the draws of some items, each once for each of its raters if it has any."""
    known, setup = calibration_of(source, rated=True), getattr(source, "setup", None)
    ratings, wanted = setup.data.facets.ratings if setup and setup.data.facets else {}, set(items)
    kept = [label for label in known.items if ratings.get(label, [label])[0] in wanted]
    return known if len(kept) == len(known.items) else known.only(kept)


def fitted_data(source: Source) -> Responses | None:
    """Return the responses behind a Fit, and None for known parameters or if none were saved."""
    setup = getattr(source, "setup", None)
    return setup.data if setup and len(setup.data) else None


def responses_for(
    known: Calibration, source: Source, data: Data | None = None, id: IdColumn = None
) -> Responses:
    """Return new data matched to a calibration's items, or by default those that were fitted."""
    fitted = fitted_data(source)
    if data is not None and data is not fitted:
        setup = getattr(source, "setup", None)
        if setup and setup.data.facets and not isinstance(data, Responses):
            known_items = by_item(setup.data).codings
            data = read_responses(
                data,
                setup.data.persons.name if id is None else id,
                re.compile(f"^({'|'.join(map(re.escape, known_items))})$"),
                facets=setup.data.facets.names,
                codings=known_items,
                screen=False,
            )
        return match_responses(data, known.codings, coded=known.coded, spare=known.left_out, id=id)
    if fitted is None:
        raise InputError(
            "Known parameters, and a fit that was saved without its persons, hold no responses. "
            "Give the data too.",
            "data",
        )
    return fitted.with_items(known.codings)
