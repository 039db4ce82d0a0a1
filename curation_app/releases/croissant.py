"""A release's metadata in MLCommons' Croissant 1.0."""

import json
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from curation_app.releases.tables import COLUMNS
from inference.manifests import Manifest

_TERMS = """citeAs column extract field fileObject fileProperty fileSet format includes isLiveDataset jsonPath key md5
parentField path recordSet references regex repeated replace samplingRate separator source subField transform"""
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "equivalentProperty": "cr:equivalentProperty",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
} | {term: f"cr:{term}" for term in _TERMS.split()}
_TYPES = {"string": "sc:Text", "int64": "sc:Integer", "double": "sc:Float"}


def croissant(manifest: Manifest, checksums: Mapping[str, str]) -> bytes:
    paths = {split: f"parquet/{split}.parquet" for split in manifest.splits}
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": manifest.name,
        "description": f"{sum(manifest.splits.values())} questions about videos. README.md says how they were made.",
        **({"license": manifest.licence} if manifest.licence else {}),
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": path,
                "name": path,
                "contentUrl": path,
                "encodingFormat": "application/x-parquet",
                "sha256": checksums[path],
            }
            for path in paths.values()
        ],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": split,
                "name": split,
                "key": {"@id": f"{split}/id"},
                "field": [_field(split, path, name) for name in COLUMNS],
            }
            for split, path in paths.items()
        ],
    }
    return json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n"


def _field(split: str, path: str, name: str) -> dict[str, Any]:
    kind, description = COLUMNS[name]
    repeated = pa.types.is_list(kind)
    while pa.types.is_list(kind):
        kind = kind.value_type
    return {
        "@type": "cr:Field",
        "@id": f"{split}/{name}",
        "name": name,
        "description": description,
        "dataType": _TYPES[str(kind)],
        **({"repeated": True} if repeated else {}),
        "source": {"fileObject": {"@id": path}, "extract": {"column": name}},
    }
