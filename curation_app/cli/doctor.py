"""`doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, WorkspaceFolder
from curation_app.cli.output import note, print_json, print_table
from inference.errors import ModelError


def doctor(
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Check the baseline and CLEAR on these weights instead.")
    ] = None,
    dtype: Annotated[
        str | None, typer.Option(metavar="TYPE", help="float32, bfloat16 or float16. [default: float32, if it fits]")
    ] = None,
    frames: Annotated[int, typer.Option(min=4, max=64, metavar="N", help="Frames in the drawn video.")] = 8,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Check the hardware, database, models and API keys; or, with --model, that a model computes what it should."""
    if model:
        _check_model(model, dtype, frames, as_json)
        return
    from curation_app.setup_checks import setup_checks

    found = list(setup_checks(workspace))
    passed = all(check.passed for check in found)
    if as_json:
        print_json({"passed": passed, "checks": [asdict(check) for check in found]})
    else:
        rows = [(check.name, "ok" if check.passed else "FAILED", check.detail) for check in found]
        print_table(("", "", ""), rows, text_columns=(2,))
    if not passed:
        raise typer.Exit(1)


def _check_model(model: str, dtype: str | None, frames: int, as_json: bool) -> None:
    from inference.clear.checks import checks, sample_request
    from inference.models.chat import backbone_type, load_backbone
    from inference.models.loading import dtype_name, fits, hardware
    from inference.models.revisions import revision_of

    backbone_type(model)
    name, used = model.removeprefix("local:"), dtype_name(dtype or "float32")
    if dtype is None and not fits(name, used):
        used = "bfloat16" if dtype_name(None) == "float32" else dtype_name(None)
        note(f"float32 does not fit in memory, so the checks run in {used}. They will catch only large faults.")
    if not fits(name, used):
        raise ModelError(f"{name} does not fit in the free memory in {used}. Name a smaller model or data type.")
    device, found = hardware()[0].type, []
    note(f"Checking {name} in {used} on {device}, with {frames} frames.")
    for check in checks(load_backbone(name, used), sample_request(frames)):
        found.append(check)
        note(f"Check {len(found)} of 3 is done.")
    passed = all(check.passed for check in found)
    if as_json:
        about = {"model": name, "revision": revision_of(name), "dtype": used, "device": device, "frames": frames}
        print_json(about | {"passed": passed, "checks": [asdict(check) for check in found]})
    else:
        rows = [
            (
                check.name,
                "passed" if check.passed else "FAILED",
                "" if check.difference is None else f"{check.difference:.1e}",
                f"{check.tolerance:.0e}",
                check.detail,
            )
            for check in found
        ]
        print_table(("Check", "Result", "Difference", "Allowed", ""), rows, text_columns=(0, 1, 4))
    if not passed:
        raise ModelError(
            f"{name} failed a check, so its results should not be trusted. "
            "If it is a checkpoint in docs/backbones.md, report this output with your version of transformers."
        )
