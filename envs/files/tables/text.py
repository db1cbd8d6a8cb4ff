"""Labels in CSV files: tidied when people typed them, and kept exact and inert when we write them.

We put an apostrophe before text that a spreadsheet would run, or that tidying would change. The reader takes it off
only where we would have put it on, so a label such as 'tis keeps its own.
"""

import polars as pl

INTEGER = r"^(?:0|-?[1-9][0-9]{0,17})$"
_NEGATIVE_NUMBER = r"^-[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?$"


def tidied(text: pl.Series) -> pl.Series:
    """Drop the spaces around each value, and spell accents one way."""
    return text.str.strip_chars().str.normalize("NFC")


def _needs_guard(text: pl.Series) -> pl.Series:
    bare = text.str.strip_chars_start("'")
    return (
        (bare.str.contains(r"^[-=+@]") & ~bare.str.contains(_NEGATIVE_NUMBER)) | (bare == "") | (tidied(bare) != bare)
    )


def _has_point(text: pl.Series) -> pl.Series:
    return without_point(text) != text


def guarded(text: pl.Series) -> pl.Series:
    """Return `text` as we write it."""
    distinct = text.unique().drop_nulls()
    risky = distinct.filter(_needs_guard(distinct) | (_has_point(distinct) & (as_integers(distinct) is not None)))
    return text.replace(risky, "'" + risky) if len(risky) else text


def unguarded(text: pl.Series) -> pl.Series:
    """Return the labels that fields of a CSV file stand for, with null for a blank field."""
    rest, tidy = text.str.slice(1), tidied(text)
    return rest.zip_with(
        text.str.starts_with("'") & (_needs_guard(rest) | _has_point(rest)), tidy.set(tidy == "", None)
    )


def as_integers(text: pl.Series) -> pl.Series | None:
    """Return fields of a CSV file as integers, if all but the blank ones are written as integers."""
    whole = without_point(text.str.strip_chars()).replace("", None)
    return whole.cast(pl.Int64) if whole.str.contains(INTEGER).all() else None


def without_point(text: pl.Series) -> pl.Series:
    """Write 12.0 as 12, as it was before a spreadsheet or pandas made the column fractional."""
    return text.str.replace(r"^(-?[0-9]+)[.,]0+$", "${1}")
