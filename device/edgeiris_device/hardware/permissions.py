"""Say why a device node cannot be opened, before a library says it less clearly."""

import os

from edgeiris_device.hardware.errors import DeviceError


def check_device(key: str, path: str | os.PathLike[str], usual_group: str) -> None:
    if not os.path.exists(path):
        raise DeviceError(f"{key}: {path} does not exist; plug the device in, or correct the path")
    if os.access(path, os.R_OK | os.W_OK):
        return
    try:
        os.close(os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY))  # only this tells one refusal from the other
    except OSError as error:
        raise DeviceError(f"{key}: {path} {_refusal(error, os.stat(path).st_gid, usual_group)}") from None


def _refusal(error: OSError, gid: int, usual_group: str) -> str:
    import errno
    import grp

    if error.errno == errno.EPERM:
        return (
            "is blocked by the service's device policy. If its driver loaded after the service started, run "
            "systemctl restart edgeiris; otherwise add a DeviceAllow line with systemctl edit edgeiris"
        )
    if error.errno != errno.EACCES:
        return f"cannot be opened ({error.strerror})"
    try:
        group = grp.getgrgid(gid).gr_name if gid else usual_group
    except KeyError:
        group = usual_group
    return f"is not writable; add the service user to the {group} group"
