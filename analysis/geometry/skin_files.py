"""Finding the material libraries and textures that a mesh file names, wherever copying has left them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.input import caseless, entry_named, read_text
from gazecast.analysis.geometry.mesh_file import MeshFile
from gazecast.analysis.geometry.readers.mtl import read_mtl
from gazecast.analysis.geometry.readers.paint import Material


@dataclass
class SkinFiles:
    """The other files that a mesh's colours come from."""

    libraries: list[Path] = field(default_factory=list)
    materials: dict[str, Material] = field(default_factory=dict)
    """Those of the libraries, by the name under which the mesh uses them."""
    images: dict[str, Path] = field(default_factory=dict)
    """By their name in the mesh or in a library."""
    notes: list[str] = field(default_factory=list)
    """A sentence for each file that is missing."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys([*self.libraries, *self.images.values()]))


def skin_files(file: MeshFile) -> SkinFiles:
    """Quick, since it opens neither the mesh file nor any image."""
    files = SkinFiles()
    if not file.links:
        return files
    path = file.paths[0]
    if path.suffix.lower() == ".obj":
        _add_libraries(files, file)
        images = [material.image for material in files.materials.values() if material.image]
    else:
        images = list(file.links)
    folders = list(dict.fromkeys([*(library.parent for library in files.libraries), path.parent]))
    for name in dict.fromkeys(images):
        if found := _find(name, folders):
            files.images[name] = found
        else:
            files.notes.append(_missing("texture", name, folders))
    return files


def _add_libraries(files: SkinFiles, file: MeshFile) -> None:
    path = file.paths[0]
    folders = [path.parent]
    defined: dict[str, Material] = {}
    for statement in file.links:
        # One statement may name several libraries, and a name may hold spaces.
        for name in re.findall(r"\S.*?\.mtl\"?(?=\s|$)", statement, re.IGNORECASE) or [statement]:
            # People rename a mesh and its library together, and the name inside stays as it was.
            found = _find(name, folders) or _find(f"{path.stem}.mtl", folders)
            if found is None:
                files.notes.append(_missing("material file", name, folders))
                continue
            files.libraries.append(found)
            try:
                defined = {material.name: material for material in read_mtl(read_text(found))} | defined
            except FileError as error:
                files.notes.append(f"Its material file is not used: {error}")
    loosely = {caseless(name): material for name, material in defined.items()}
    for name in file.material_names:
        if material := defined.get(name) or loosely.get(caseless(name)):
            files.materials[name] = material._replace(name=name)
    if not file.material_names and len(defined) == 1:
        files.materials[""] = next(iter(defined.values()))
    if not files.notes and (
        undefined := [name for name in file.material_names if name not in files.materials]
    ):
        libraries = listed(library.name for library in files.libraries)
        files.notes.append(f"Its material {listed(undefined)} is not in {libraries}, and so has no colour.")


def _missing(kind: str, name: str, folders: list[Path]) -> str:
    places = " and ".join(f"'{folder.absolute().name}'" for folder in folders)
    return (
        f"Its {kind} '{name[:200]}' is missing: it was looked for in the folder {places}. "
        "Copy it there to see the object's own colours."
    )


def _find(name: str, folders: list[Path]) -> Path | None:
    """As it is named, or else by ever less of its path, in any letter case."""
    for spelling in dict.fromkeys([name.strip('"'), unquote(name)]):
        written = PureWindowsPath(spelling)  # It takes both kinds of slash.
        steps = written.parts[1:] if written.anchor else written.parts
        routes = [*(steps[start:] for start in range(len(steps))), ("textures", written.name)]
        for route in routes:
            for folder in folders:
                if found := _follow(folder, route):
                    return found
        # A path on the network is never tried, since that would contact a host which the file chose.
        if (
            Path(spelling).is_absolute()
            and not written.drive.startswith("\\\\")
            and _follow(Path(spelling), ())
        ):
            return Path(spelling)
    return None


def _follow(folder: Path, route: tuple[str, ...]) -> Path | None:
    try:
        for step in route:
            folder = Path(os.path.normpath(folder / step)) if step == ".." else entry_named(folder, step)
        return folder if folder.is_file() else None
    except (OSError, ValueError, FileError):  # A name that this system cannot have, or a closed folder.
        return None
