"""Finding the classes and their images in a folder that has one subfolder for each class."""

import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from ovacl.data.images import open_image
from ovacl.errors import OvaclError

# Patterns for a whole word of a folder's name, as in "seg_train". Earlier ones are preferred.
TRAIN_NAMES = ("train(ing)?",)
TEST_NAMES = ("test(ing)?", "val(id|idation)?|eval")
MAX_FILES = 1_000_000

Classes = dict[str, list[Path]]


@dataclass
class Listing:
    """`test` is empty unless the folder comes already split."""

    root: Path
    train: Classes = field(default_factory=dict)
    test: Classes = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    files: int = 0

    def skip(self, path: Path, reason: str) -> None:
        self.skipped.append(f"skipped {as_typed(os.path.relpath(path, self.root))}: {reason}")

    def files_under(self, folder: Path) -> list[Path]:
        found = []
        for parent, folders, files in os.walk(
            folder, onerror=lambda error: self.skip(Path(error.filename), "cannot be opened")
        ):
            for name in sorted(folders + files):
                if is_clutter(name):
                    self.skip(Path(parent, name), "hidden or system item")
                elif name in folders and Path(parent, name).is_symlink():
                    self.skip(Path(parent, name), "link to a folder")
            folders[:] = sorted(name for name in folders if not is_clutter(name))
            found += [Path(parent, name) for name in sorted(files) if not is_clutter(name)]
            self.files += len(files)
            if self.files > MAX_FILES:
                raise OvaclError(f"{self.root} holds more than the limit of {MAX_FILES:,} files")
        return found

    def files_with_links(self, folder: Path) -> list[Path]:
        """Also looks inside the subfolders that are links, as a class folder may be."""
        links = [path for path in subfolders(folder) if path.is_symlink()]
        return [file for place in (folder, *links) for file in self.files_under(place)]

    def images_among(self, files: list[Path]) -> list[Path]:
        images = []
        for path in files:
            if image := open_image(path):
                image.close()
                images.append(path)
            else:
                self.skip(path, "not a readable image")
        return images

    def classes_in(self, folder: Path) -> Classes:
        classes: Classes = {}
        for entry in sorted(folder.iterdir()):
            if is_clutter(entry.name):
                self.skip(entry, "hidden or system item")
            elif entry.is_dir():
                classes.setdefault(as_typed(entry.name), []).extend(self.files_under(entry))
            else:
                self.skip(entry, "not inside a class folder")
        return dict(sorted(classes.items()))

    def keep_images(self, classes: Classes) -> Classes:
        images = {name: self.images_among(files) for name, files in classes.items()}
        self.skipped += [f"skipped {c}: class with no image" for c in images if not images[c]]
        return {name: files for name, files in images.items() if files}


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")


def as_typed(name: str) -> str:
    """Printable, and with accents composed, since macOS stores them apart from their letters."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def subfolders(folder: Path) -> list[Path]:
    return [
        path for path in sorted(folder.iterdir()) if path.is_dir() and not is_clutter(path.name)
    ]


def holds_images(folder: Path) -> bool:
    return any(Listing(folder).images_among([file]) for file in folder.iterdir())


def unwrapped(folder: Path) -> Path:
    """Step into a lone subfolder that only holds other folders, as unzipping often leaves."""
    inside = subfolders(folder)
    lone = len(inside) == 1 and not inside[0].is_symlink() and subfolders(inside[0])
    wrapped = lone and not holds_images(folder) and not holds_images(inside[0])
    return unwrapped(inside[0]) if wrapped else folder


def named(folders: list[Path], patterns: tuple[str, ...]) -> list[Path]:
    words = [re.compile(rf"(?<![a-z])({pattern})(set)?(?![a-z])") for pattern in patterns]
    return [folder for word in words for folder in folders if word.search(folder.name.lower())]


def list_files(folder: str | Path) -> Listing:
    """List the files of each class, whether they are images or not."""
    listing = Listing(Path(folder).expanduser())
    if not listing.root.is_dir():
        raise OvaclError(f"{folder} is not a folder")
    root = unwrapped(listing.root)
    inside = subfolders(root)
    trains, tests = named(inside, TRAIN_NAMES), named(inside, TEST_NAMES)
    if trains and tests and not subfolders(trains[0]) and set(inside) == {*trains, *tests}:
        raise OvaclError(f"{trains[0]} needs a subfolder for each class, but holds only files")
    if not (trains and tests and subfolders(trains[0])):  # beside "car" and "plane", it is a class
        listing.train = listing.classes_in(root)
        return listing
    train, test = trains[0], next(filter(subfolders, tests), None)  # a flat one has no labels
    for entry in sorted(set(root.iterdir()) - {train, test}):
        listing.skip(entry, "not the labelled training or test folder")
    listing.train = listing.classes_in(unwrapped(train))
    listing.test = listing.classes_in(unwrapped(test)) if test else {}
    return listing


def scan(folder: str | Path) -> Listing:
    """List the images of each class, reading only their headers."""
    listing = list_files(folder)
    listing.train, listing.test = map(listing.keep_images, (listing.train, listing.test))
    return listing
