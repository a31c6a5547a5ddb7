"""From a row for each trial, with a column for each offer, to a row for each offer."""

import re
import string
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._spelling import column_option, option
from neurovalue._wording import counted, listing, natural
from neurovalue.tables import Sheet
from neurovalue.tables._cells import Column
from neurovalue.tables._codes import Codes
from neurovalue.tables._sheet import normal_name, quoted

_CHOICE_NAMES = ("accepted", "choice", "chosen")
_GAP = r"[ _.\-]"
Places = dict[str, int]
"""The position of each offer's column."""


def offers_in_columns(sheet: Sheet, stems: Sequence[str]) -> list[str]:
    """The offers of columns such as value1 and value2, value_left, or A_value.

    The first of the `stems` that has such columns decides. Offers that are numbers or letters
    exclude words, such as that of value_chosen.
    """
    names = [str(name).strip() for name in sheet.frame.columns]
    for stem in map(re.escape, map(normal_name, stems)):
        for offer, gap in ((r"\d+", f"{_GAP}*"), (r"[a-z]", f"{_GAP}*"), (r".+", f"{_GAP}+")):
            pattern = re.compile(f"{stem}{gap}({offer})|({offer}){_GAP}+{stem}", re.IGNORECASE)
            matches = [match for match in map(pattern.fullmatch, names) if match]
            found = list(dict.fromkeys(match[1] or match[2] for match in matches))
            if len(found) < 2:
                continue
            akin = re.compile(f"{stem}({_GAP}.+|.)|.+{_GAP}{stem}", re.IGNORECASE)
            others = [
                name for name in names if akin.fullmatch(name) and not pattern.fullmatch(name)
            ]
            if others and len(found) == 2:
                raise _unsure(sheet, found, f"the column {quoted(others[0])} may be a third")
            return sorted(found, key=natural) if _is_a_run(found) else found
    return []


def _is_a_run(offers: Sequence[str]) -> bool:
    """Numbers, or letters such as A, B and C, which have an order of their own."""
    are_numbers = all(offer.isdigit() for offer in offers)
    return are_numbers or "".join(sorted(offers)) in string.ascii_letters


def _unsure(sheet: Sheet, offers: Sequence[str], doubt: str) -> InputError:
    return InputError(
        f"{sheet.source} seems to have {counted(len(offers), 'offer')} in each row "
        f"({listing(offers)}), but {doubt}. Name each offer with {option('offers')}."
    )


def lengthened(
    sheet: Sheet,
    offers: Sequence[str],
    columns: Mapping[str, str],
    attributes: Sequence[str],
    is_guess: bool,
    earlier_rows: int,
) -> Sheet:
    """A row for each offer that was shown, with the columns offer, look and accepted.

    Trials without a number are counted on from the `earlier_rows` of other files.
    """
    value = normal_name(columns.get("value", "value"))
    available = normal_name(columns.get("available", "available"))
    accepted = normal_name(columns.get("accepted", "accepted"))
    by_stem = _by_stem(sheet, offers, value)
    described = [stem for stem in (value, *map(normal_name, attributes)) if stem in by_stem]
    for stem in described or [value]:
        if absent := [offer for offer in offers if offer not in by_stem.get(stem, {})]:
            raise InputError(
                f"{sheet.source} has no column with the {stem} of the offer {quoted(absent[0])}, "
                f"such as {quoted(f'{stem}_{absent[0]}')}. {sheet.listing()}"
            )
    stacked = {
        stem: places
        for stem, places in by_stem.items()
        if len(places) == len(offers) or stem == available
    }
    shown = [np.any([_filled(sheet, stacked[s][o]) for s in described], axis=0) for o in offers]
    choice = None if accepted in stacked else _choices(sheet, offers, columns)
    if choice is not None:
        shown = [each | (choice == place) for place, each in enumerate(shown)]
        if is_guess:
            _check_guess(sheet, offers, choice, by_stem.get(available, {}))
    row, place = np.nonzero(np.transpose(shown))
    made = {stem: _stack(sheet, offers, places)[row, place] for stem, places in stacked.items()}
    if choice is not None:
        made[accepted] = 1 * (choice[row] == place)
    made["offer"] = np.array(offers, object)[place]
    made["look"] = place + 1  # so that a row which was entered twice is found
    if "trial" not in columns and sheet.find("trial") is None:
        made["trial"] = earlier_rows + row + 1
    taken = {position for places in stacked.values() for position in places.values()}
    kept = [
        position
        for position, name in enumerate(sheet.frame.columns)
        if position not in taken and normal_name(name) not in made
    ]
    shared = sheet.frame.iloc[row, kept].reset_index(drop=True)
    note = f"Each row is a trial with the offers {listing(offers)}, in that order."
    if not np.all(shown):
        note += " An offer whose cells are empty was not shown."
    return replace(
        sheet,
        frame=pd.concat([shared, pd.DataFrame(made)], axis=1),
        lines=None if sheet.lines is None else sheet.lines[row],
        origin=row,
        notes=(*sheet.notes, note),
    ).naming(len(kept) + list(made).index("offer"), offers)


def _check_guess(sheet: Sheet, offers: Sequence[str], choice: Codes, available: Places) -> None:
    """A column such as value_chosen looks like an offer's. The last of A, B and C surely is one."""
    for place, offer in enumerate(offers):
        if not (_is_a_run(offers) or place in choice or offer in available):
            raise _unsure(sheet, offers, f"{quoted(offer)} is never chosen, and may be no offer")


def _by_stem(sheet: Sheet, offers: Sequence[str], value: str) -> dict[str, Places]:
    """A column that has just an offer's name holds its value."""
    by_stem: dict[str, Places] = defaultdict(dict)
    for position, name in enumerate(map(normal_name, sheet.frame.columns)):
        for offer in sorted(offers, key=len, reverse=True):
            own = re.escape(normal_name(offer))
            match = re.fullmatch(f"(.*?){_GAP}*{own}|{own}{_GAP}+(.+)", name)
            if not match:
                continue
            places = by_stem[match[1] or match[2] or value]
            if offer in places:
                twins = (quoted(sheet.frame.columns[each]) for each in (places[offer], position))
                raise InputError(
                    f"{sheet.source}: the columns {' and '.join(twins)} both say the same of the "
                    f"offer {quoted(offer)}. Rename or remove one."
                )
            places[offer] = position
            break
    return dict(by_stem)


def _filled(sheet: Sheet, position: int) -> NDArray[np.bool_]:
    codes, texts = Column.whole(sheet, position).spellings
    return np.array([bool(text) for text in texts])[codes]


def _stack(sheet: Sheet, offers: Sequence[str], places: Places) -> NDArray[Any]:
    """(trials, offers). Only `available` may lack an offer's column, and is then 1."""
    always = pd.Series(1, sheet.frame.index)
    parts = [sheet.frame.iloc[:, places[offer]] if offer in places else always for offer in offers]
    return pd.concat(parts, axis=1).to_numpy()


def _choices(sheet: Sheet, offers: Sequence[str], columns: Mapping[str, str]) -> Codes:
    """(trials,): the chosen offer's place, or -1 for none. It is named, or counted from 1."""
    names = [columns["accepted"]] if "accepted" in columns else _CHOICE_NAMES
    position = next((found for name in names if (found := sheet.find(name)) is not None), None)
    if position is None:
        raise InputError(
            f"{sheet.source} has no column that names the chosen offer, such as "
            f"{quoted(names[-1] if 'accepted' in columns else 'choice')}. {sheet.listing()} Name "
            f"yours with {column_option('accepted')}."
        )
    column = Column.whole(sheet.naming(position, offers), position)
    codes, texts = column.distinct
    places = {normal_name(offer): place for place, offer in enumerate(offers)}
    is_counted = not any(normal_name(text) in places for text in texts)
    if is_counted and not any(offer.isdigit() for offer in offers):
        places = {str(place + 1): place for place in range(len(offers))}
    places[""] = -1
    choice = np.array([places.get(normal_name(text).removesuffix(".0"), -2) for text in texts])
    column.refuse_any(
        choice[codes] == -2,
        f"is none of the offers {listing(offers)}. Give an offer's name, or its place counted "
        "from 1, and leave a trial without a choice empty.",
    )
    return np.asarray(choice[codes])
