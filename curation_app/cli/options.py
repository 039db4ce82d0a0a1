"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from inference.models import defaults

DEFAULT_WORKSPACE = Path("workspace")

WorkspaceFolder = Annotated[
    Path, typer.Option("--workspace", envvar="REELPROOF_WORKSPACE", metavar="DIR", help="The workspace's folder.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Videos = Annotated[Path | None, typer.Option("--videos", metavar="DIR", help="A folder that holds the cases' videos.")]
CastFolder = Annotated[
    Path | None, typer.Option("--cast", metavar="DIR", help="Cast photos: Name.jpg files, or Name folders of them.")
]
FacePack = Annotated[
    str | None,
    typer.Option(
        "--face-model", metavar="NAME_OR_DIR", help=f"An insightface pack, or none. [default: {defaults.FACES}]"
    ),
]
Draft = Annotated[bool, typer.Option("--draft", help="Add unreviewed cases, marked so.")]
Shares = Annotated[
    str | None,
    typer.Option(
        "--splits", metavar="SHARES", help="Deal films to splits, as in train=80,test=20. [default: all test]"
    ),
]
Resplit = Annotated[bool, typer.Option("--resplit", help="Let films leave the splits of earlier releases.")]
