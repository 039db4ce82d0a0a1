"""Publishing a release on the Hugging Face Hub."""

import glob
import re
from pathlib import Path

from curation_app.releases.checking import verify
from inference.causes import listing
from inference.errors import ReelproofError
from inference.manifests import MANIFEST, read_manifest


def push(folder: Path, repository: str, *, public: bool = False) -> str:
    """The repository then holds this release alone, under a tag of its name. Returns its address."""
    import httpx2
    from huggingface_hub import HfApi, get_token

    if problems := verify(folder).problems:
        raise ReelproofError(f"{listing(problems)}\n{folder} is not as it was exported, so it is not published.")
    if not get_token():
        raise ReelproofError("The Hub needs a token that can write. Run `hf auth login`, or set HF_TOKEN.")
    manifest, api = read_manifest(folder), HfApi()
    try:
        address = api.create_repo(repository, repo_type="dataset", private=not public, exist_ok=True)
        name, tag = address.repo_id, re.sub(r"\s+", "-", manifest.name)
        found = api.dataset_info(name)
        if not found.private and not public:
            raise ReelproofError(
                f"{name} is public already. Add --public to publish there, or name another repository."
            )
        held = {each.rfilename for each in found.siblings or ()} - {".gitattributes", "README.md"}
        if held and MANIFEST not in held:
            raise ReelproofError(f"{name} holds files that are no release, and they would be deleted. Name another.")
        if tag in {each.name for each in api.list_repo_refs(name, repo_type="dataset").tags}:
            there = api.hf_hub_download(name, MANIFEST, repo_type="dataset", revision=tag)
            if Path(there).read_bytes() != (folder / MANIFEST).read_bytes():
                raise ReelproofError(f"{name} has another release named {tag}. Export this one under a new name.")
        else:
            commit = api.upload_folder(
                repo_id=name,
                repo_type="dataset",
                folder_path=folder,
                allow_patterns=list(map(glob.escape, [MANIFEST, *manifest.files])),
                delete_patterns="*",
                commit_message=f"Release {manifest.name}",
            )
            api.create_tag(name, tag=tag, revision=commit.oid, repo_type="dataset")
        if found.private and public:
            api.update_repo_settings(name, private=False, repo_type="dataset")
    except (httpx2.HTTPError, ValueError) as error:
        raise ReelproofError(f"The Hub did not take the release: {error}") from error
    return str(address)
