"""The failures that a caller is expected to handle."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edgeiris.dropped import Dropped


class EdgeIrisError(Exception):
    """A failure whose message names the thing, the cause and the next step."""


class UnusableImage(EdgeIrisError):
    """No iris can be read. `reason` is a stable name such as `no_eye`; the message is for people."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1])


class BundleError(EdgeIrisError):
    """A model bundle is missing, damaged or unfit for this use."""


class BackendError(EdgeIrisError):
    """A back end cannot run the networks."""


class GalleryError(EdgeIrisError):
    """The gallery cannot be opened, read or written."""


class StorageError(GalleryError):
    """The cause is the file or the disk, and not what was asked."""


class DamagedRecord(GalleryError):
    """One sealed value does not open. The rest of the gallery may be sound."""


class EnrolmentRefused(EdgeIrisError):
    """Nothing was enrolled. `reason` is a stable name; `dropped` says what was wrong with each image."""

    def __init__(self, reason: str, message: str, dropped: tuple["Dropped", ...] = ()) -> None:
        super().__init__(reason, message, dropped)
        self.reason = reason
        self.dropped = dropped

    def __str__(self) -> str:
        return str(self.args[1])
