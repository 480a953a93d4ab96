"""Lock a relay of any kind, once."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from edgeiris_device.hardware.relays.relay import Relay


def coil_for(unlocked: bool, unlocks_when: str) -> bool:
    return unlocked == {"on": True, "off": False}[unlocks_when]


def lock_once(settings: "Any") -> None:
    """Only the driver that is needed is loaded."""
    coil = coil_for(False, settings.unlocks_when)
    relay: Relay
    if settings.type == "gpio":
        from edgeiris_device.hardware.drivers.gpio import Line

        relay = Line(settings, coil)
    elif settings.type == "modbus":
        from edgeiris_device.hardware.drivers.modbus import ModbusRelay

        relay = ModbusRelay(settings, line_is_quiet=True)  # nobody has had the port since this process began
    else:
        from edgeiris_device.hardware.drivers.lcus import LcusRelay

        relay = LcusRelay(settings)
    try:
        relay.switch(coil)
    finally:
        relay.close()
