from dataclasses import replace

import PIL.Image
import pytest

from edgeiris.synthetic import Capture, draw


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Nine people's two drawn eyes, with masks."""
    folder, rows = tmp_path_factory.mktemp("camera"), ["path,identity,mask"]
    for eye in range(18):
        for number in range(3):
            shot = replace(Capture.random(eye, number), size=(280, 240), centre=(140, 120), radius=85)
            image, truth = draw(eye, shot)
            PIL.Image.fromarray(image).save(folder / f"{eye}-{number}.bmp")
            PIL.Image.fromarray(truth.visible > 0.5).save(folder / f"{eye}-{number}-mask.png")
            rows.append(f"{eye}-{number}.bmp,{eye // 2}{'LR'[eye % 2]},{f'{eye}-{number}-mask.png' if number else ''}")
    (folder / "camera.csv").write_text("\n".join(rows))
    return folder / "camera.csv"


@pytest.fixture(autouse=True)
def small_calibration(monkeypatch):
    from edgeiris_export import calibrate

    monkeypatch.setattr(calibrate, "_FEWEST_PAIRS", 200)
    monkeypatch.setattr(calibrate, "CONDITIONS", {name: calibrate.CONDITIONS[name] for name in ("clean", "small")})
