"""`door.toml`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from edgeiris_device.config.backup import BackupConfig
from edgeiris_device.config.decision import DecisionConfig, LockoutConfig
from edgeiris_device.config.fleet import FleetConfig
from edgeiris_device.config.system import SystemConfig
from edgeiris_device.config.web import WebConfig
from edgeiris_device.config.webhook import WebhookConfig
from edgeiris_device.hardware.cameras.command import CommandConfig
from edgeiris_device.hardware.cameras.replay import ReplayConfig
from edgeiris_device.hardware.cameras.v4l2 import V4l2Config
from edgeiris_device.hardware.gpio import GpioRelayConfig
from edgeiris_device.hardware.inputs import InputsConfig
from edgeiris_device.hardware.osdp import OsdpConfig
from edgeiris_device.hardware.relays.lcus import LcusConfig
from edgeiris_device.hardware.relays.modbus import ModbusConfig, ModbusInput
from edgeiris_device.settings import Seconds, Section, read_settings

AnyRelay = Annotated[LcusConfig | ModbusConfig | GpioRelayConfig, Field(discriminator="type")]


class ModelConfig(Section):
    backend: Literal["auto", "tensorrt", "cpu", "classic"] = "auto"
    screener: Literal["bits", "layer19", "som"] = "bits"
    precision: Literal["fp16", "fp32"] = "fp16"


class DoorConfig(Section):
    groups: tuple[str, ...] | None = None  # default: all; in a fleet, the desk's, which these can only narrow
    held_open_seconds: Seconds = 30


class AuditConfig(Section):
    keep_days: int = Field(default=365, ge=1, le=36500)
    keep_records: int = Field(default=1_000_000, ge=1000)


class Config(Section):
    camera: Annotated[V4l2Config | CommandConfig | ReplayConfig, Field(discriminator="type")]
    relay: AnyRelay | None = None
    osdp: OsdpConfig | None = None
    inputs: InputsConfig = Field(default_factory=InputsConfig)
    door: DoorConfig = Field(default_factory=DoorConfig)
    decision: DecisionConfig = Field(default_factory=DecisionConfig)
    lockout: LockoutConfig | None = None  # default: on for a live camera, off for a recording
    model: ModelConfig = Field(default_factory=ModelConfig)
    audit: AuditConfig = Field(default_factory=AuditConfig)
    web: WebConfig | None = None
    fleet: FleetConfig = Field(default_factory=FleetConfig)
    webhook: WebhookConfig | None = None
    backup: BackupConfig | None = None
    system: SystemConfig | None = None

    @property
    def has_door(self) -> bool:
        return bool(self.relay or self.osdp)

    @model_validator(mode="before")
    @classmethod
    def _pause_is_lockout(cls, given: Any) -> Any:
        """The section goes by either name."""
        if not isinstance(given, dict) or "pause" not in given:
            return given
        if "lockout" in given:
            raise ValueError("pause: it is another name for [lockout]; keep one of the two")
        return {"lockout" if key == "pause" else key: value for key, value in given.items()}

    @model_validator(mode="after")
    def _wired_sensibly(self) -> "Config":
        if not self.has_door and not self.web:
            raise ValueError("relay: missing; add a [relay] section, an [osdp] one for a panel, or [web] for a kiosk")
        if not self.relay and (self.inputs.exit or self.inputs.contact):
            raise ValueError("inputs: an exit button or contact needs a [relay]; otherwise wire it to the panel")
        for name, wire in self.inputs.wired().items():
            if isinstance(wire, ModbusInput) and not isinstance(self.relay, ModbusConfig):
                raise ValueError(f'inputs.{name}.type: a Modbus input is on the relay\'s board; use "gpio"')
        return self


def read_config(path: Path) -> Config:
    return read_settings(Config, path)
