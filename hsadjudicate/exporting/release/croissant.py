"""`croissant.json`: the tables, described in MLCommons' Croissant 1.0."""

from pathlib import Path
from typing import Any

from hsadjudicate.exporting.release.card import Card
from hsadjudicate.exporting.release.question_card import TO_FILL_IN
from hsadjudicate.exporting.release.tables import ANNOTATORS, DataTable
from hsadjudicate.formats.plain import file_hash
from hsadjudicate.records import Role
from hsadjudicate.text import listed
from hsadjudicate.version import VERSION

_TERMS = """citeAs column extract field fileObject fileProperty fileSet format includes
isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace
samplingRate separator source subField transform"""

_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "prov": "http://www.w3.org/ns/prov#",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "equivalentProperty": "cr:equivalentProperty",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}

_ONLY_AUTHORS_KNOW = {
    "rai:dataCollection": "Where the posts come from, their dates, and how they were sampled.",
    "rai:annotatorDemographics": "Who the annotators and adjudicators were.",
    "rai:dataLimitations": "What the dataset does not cover, and what it must not be used for.",
    "rai:dataBiases": "Known biases of the sample and of the labels.",
    "rai:personalSensitiveInformation": "Any personal data in the posts, and its handling.",
    "rai:dataUseCases": "What the dataset measures, and the uses that it is fit for.",
    "rai:dataSocialImpact": "The good and the harm that it may do, and what limits the harm.",
    "rai:hasSyntheticData": "true if any post was generated, else false.",
}


def _file(folder: Path, path: str, url: str | None) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": path,
        "name": path,
        "contentUrl": f"{url.rstrip('/')}/{path}" if url else path,
        "contentSize": f"{(folder / path).stat().st_size} B",
        "encodingFormat": "application/x-parquet",
        "sha256": file_hash(folder / path),
    }


def _records(table: DataTable, has_several: bool) -> dict[str, Any]:
    fields = []
    for number, (column, description) in enumerate(table.columns.items(), 1):
        words = column.split(".") if has_several else [column]
        is_plain = all(word.isascii() and word.isidentifier() for word in words)
        name = "-".join(words) if is_plain else f"column-{number}"
        source = {"fileObject": {"@id": table.whole}, "extract": {"column": column}}
        fields.append(
            {
                "@type": "cr:Field",
                "@id": f"{table.name}/{name}",
                "name": name,
                "description": description,
                "dataType": "sc:Text",
                **({"repeated": True} if column in table.lists else {}),
                "source": source,
            }
        )
    key = [{"@id": f"{table.name}/{column}"} for column in table.key]
    return {
        "@type": "cr:RecordSet",
        "@id": table.name,
        "name": table.name,
        "description": table.description,
        **({"key": key} if key else {}),
        "field": fields,
    }


def _responsible_ai(card: Card) -> dict[str, Any]:
    """Figures stay in the card, where they have their intervals and caveats."""
    final = [
        card.about(each, f"Where no adjudicator decided, the final label is {each.results.rule}.")
        for each in card.questions
    ]
    sources = [*card.citations, f"{TO_FILL_IN}: Any corpus that posts or votes were taken from."]
    known = {
        "rai:dataAnnotationProtocol": " ".join(
            [
                *card.procedure,
                *final,
                *card.by_models,
                "README.md has the labels' definitions and the guidelines.",
            ]
        ),
        "rai:machineAnnotationTools": card.voters(Role.MODEL),
        "prov:wasDerivedFrom": sources,
        "prov:wasGeneratedBy": [
            f"{TO_FILL_IN}: How the posts were collected and cleaned, and the votes gathered.",
            f"The final labels and these files were made with hsadjudicate {VERSION}.",
        ],
    }
    asked = {name: f"{TO_FILL_IN}: {question}" for name, question in _ONLY_AUTHORS_KNOW.items()}
    for table in card.tables:
        if table.name == ANNOTATORS:
            columns = listed(list(table.columns)[1:], "and")
            asked["rai:annotatorDemographics"] += f" The table {ANNOTATORS} has their {columns}."
    return {name: value for name, value in known.items() if value} | asked


def croissant(card: Card, folder: Path, url: str | None) -> dict[str, Any]:
    """It has no licence, creator, home page, citation or date, which only the authors know.

    `folder` holds the tables, and `url` is where it will be served.
    """
    paths = dict.fromkeys(path for table in card.tables for path in [*table.paths, table.whole])
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": card.title,
        "description": f"{card.description} {card.warning}",
        **_responsible_ai(card),
        "distribution": [_file(folder, path, url) for path in paths],
        "recordSet": [_records(table, len(card.questions) > 1) for table in card.tables],
    }
