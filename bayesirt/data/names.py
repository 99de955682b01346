"""What the name of a column or the label of a row says that it is."""

import re


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_PERSON = _any_of(
    "person student subject respondent response participant examinee candidate pupil user case "
    "record patient learner child"
)
_ITEM = _any_of("item question problem task exercise aufgabe frage pregunta")
_NUMBER = "(?:[ ._-]?(?:id|no|nr|number|name|code|label))?"
_ID = re.compile(rf"(?:id|pid|uid|sid|name|row ?names?|{_PERSON}{_NUMBER})\.?", re.IGNORECASE)
_ITEMS = re.compile(rf"{_ITEM}s?{_NUMBER}\.?", re.IGNORECASE)
_ONE_ITEM = re.compile(rf"(?:q|{_ITEM})[ ._-]*\d+[a-z]?", re.IGNORECASE)
_ABOUT_PERSONS = re.compile(
    _any_of(
        "gender sex female male itsex geschlecht sexe sexo g[eé]nero geslacht age alter edad âge "
        "race ethnicity ethnic nationality migra(?:nt)? language education educ income ses marital "
        "group grp gruppe grupo groupe cohort condition cond treatment treat treated arm control "
        "(?:id)?(?:school|class|cntry|book) klasse grade year wave site clinic teacher rater "
        "country cnt region urban rural form booklet version consent finished weight wgt"
    )
)

_SUMMARY = re.compile(
    _any_of(
        "key answers solutions? lösung clave corrigé possible maximum minimum averages? avg mean "
        "median sum totals? mittelwert moyenne promedio"
    )
)
_TOP = re.compile(_any_of("max answer correct master full perfect out points marks"))
_QUALIFIER = re.compile(_any_of("overall class group item column grand scores? mark pts of the"))


def words_of(name: str) -> list[str]:
    """Cut a name such as ``studentID_2`` into its words, in lower case."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_persons(name: str) -> bool:
    """Tell whether a heading says that its column identifies persons."""
    return _ID.fullmatch(name) is not None


def names_some_id(name: str) -> bool:
    """Tell whether a heading says that its column identifies something."""
    return name.lower().startswith("id") or name.lower().endswith("id")


def names_items(name: str) -> bool:
    """Tell whether a heading says that its column lists items."""
    return _ITEMS.fullmatch(name) is not None


def names_one_item(name: str) -> bool:
    """Tell whether a label is like Q1 or item_12."""
    return _ONE_ITEM.fullmatch(name) is not None


def names_person_variable(name: str) -> bool:
    """Tell whether a heading is one such as gender, age or school."""
    words = words_of(name)
    if len(words) > 2:  # the text of a question, which may well speak of a school
        words = words[-1:] if words[-3:-1] == ["is", "your"] else []
    return any(map(_ABOUT_PERSONS.fullmatch, words))


def names_summary(label: str) -> bool:
    """Tell whether a row's label is one such as Overall average or Answer key, and no name."""
    return any(map(_SUMMARY.fullmatch, words_of(label))) and names_top_marks(label)


def names_top_marks(label: str) -> bool:
    """Tell whether a row's label could be that of a key or of top marks. Max may be a person."""
    words = [word for word in words_of(label) if not _QUALIFIER.fullmatch(word)]
    telling = all(_SUMMARY.fullmatch(word) or _TOP.fullmatch(word) for word in words)
    return bool(words) and telling and not any(map(str.isdigit, label))
