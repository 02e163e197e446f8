"""Reading text however it was saved, and replacing files without a moment of damage."""

import io
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from renderer.errors import PfgitopsError, Problem, fatal

MAX_FILE_BYTES = 100_000_000


def templates_folder() -> Path:
    """The built-in templates: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / "templates" if (package / "templates").is_dir() else package.parent / "templates"


def read_bytes(path: Path | str) -> bytes:
    """The content of a file, or of standard input for `-`."""
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with open(path, "rb", io.DEFAULT_BUFFER_SIZE) as stream:  # noqa: PTH123 - a Path costs as much as the read
                size = os.fstat(stream.fileno()).st_size  # 0 for a pipe
                data = stream.read(min(size or MAX_FILE_BYTES, MAX_FILE_BYTES) + 1)
    except OSError as error:
        raise fatal(f"cannot be read: {error.strerror}. Check the path and its permissions.", path) from error
    if len(data) > MAX_FILE_BYTES:
        raise fatal(f"is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it or trim it.", path)
    return data


def decode(data: bytes, name: object) -> str:
    """Text with LF line ends, from UTF-8, UTF-16 or UTF-32."""
    text = decode_as(data, json.detect_encoding(data), name)
    del data  # or a large file would be held three times
    # Files that were joined with `cat` have a byte order mark at the start of each part.
    return text.replace("\r\n", "\n").replace("\n\ufeff", "\n")


def decode_as(data: bytes, encoding: str, name: object) -> str:
    """Text in a known encoding. Bytes that do not fit it are an error at their line."""
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise fatal("is not UTF-8 or UTF-16 text. Save it as UTF-8.", name, line) from error


def read_text(path: Path) -> str:
    """The text of a file, or of standard input for `-`."""
    return decode(read_bytes(path), path)


def has_content(path: Path, content: bytes) -> bool:
    """Whether the file has this content already, in a checkout with either kind of line end."""
    try:
        return path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == content
    except OSError:
        return False


def write_new(files: Mapping[Path, bytes], fix: str) -> list[Path]:
    """Write the files that are not there yet, and give their paths. If one is there with other content, write none."""
    new = {path: content for path, content in files.items() if not has_content(path, content)}
    message = f"already exists with other content, so nothing was written. {fix}"
    if in_the_way := [Problem("error", message, str(path)) for path in new if os.path.lexists(path)]:
        raise PfgitopsError(*in_the_way)
    replace_files(new)
    return list(new)


def replace_files(contents: Mapping[Path, bytes], *, durable: bool = False) -> None:
    """Create or replace files. All are staged first, so that a full disk or a bad permission changes none."""
    staged: dict[Path, Path] = {}
    made: list[Path] = []
    path = Path()
    try:
        for given, content in contents.items():
            path = Path(os.path.realpath(given)) if given.is_symlink() else given
            for folder in reversed([parent for parent in path.parents if not parent.exists()]):
                folder.mkdir()
                made.append(folder)
            staged[path] = path.with_name(f".{path.name}.{os.getpid()}.tmp")
            _stage(path, staged[path], content, durable=durable)
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise fatal(f"cannot be written: {error.strerror}. Check its permissions and the free space.", path) from error
    finally:
        for leftover in staged.values():
            with suppress(OSError):
                leftover.unlink()
        for folder in reversed(made):
            with suppress(OSError):
                folder.rmdir()  # succeeds only when the folder stayed empty


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for a folder's lock, and hold it. A lock on one of its files would be lost when that is replaced."""
    if sys.platform == "win32":  # which cannot lock a folder
        yield
        return
    import fcntl  # noqa: PLC0415 - Windows lacks it

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _stage(path: Path, temporary: Path, content: bytes, *, durable: bool) -> None:
    if path.is_dir():
        raise IsADirectoryError(0, "it is a folder")
    if path.exists() and not path.is_file():
        raise OSError(0, "it is not a regular file")
    with temporary.open("xb") as stream:
        if path.exists():
            shutil.copymode(path, temporary)
            with suppress(AttributeError, PermissionError):
                os.chown(temporary, path.stat().st_uid, path.stat().st_gid)
        stream.write(content)
        if durable:
            stream.flush()
            os.fsync(stream.fileno())
