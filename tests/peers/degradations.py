"""Six ways to spoil an image. Each takes the image, the iris's outline in it and a random generator."""

import cv2
import numpy as np

_SMALLEST_RADIUS = 45  # pixels


def blur(image, iris, rng):
    return cv2.GaussianBlur(image, (0, 0), 2.0)


def noise(image, iris, rng):
    return (image + 8 * rng.standard_normal(image.shape, np.float32)).round().clip(0, 255).astype(np.uint8)


def jpeg(image, iris, rng):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], cv2.IMREAD_GRAYSCALE)


def half_resolution(image, iris, rng):
    scale = min(1.0, max(0.5, _SMALLEST_RADIUS / iris.radius))
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def tilt(image, iris, rng):
    matrix = cv2.getRotationMatrix2D((iris.x, iris.y), float(rng.choice([-20, 20])), 1)
    return cv2.warpAffine(image, matrix, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def glare(image, iris, rng):
    """A white disc of a quarter of the iris's radius, with a soft edge, somewhere on the tissue."""
    angle, spot = rng.uniform(0, 2 * np.pi), np.zeros_like(image)
    centre = round(iris.x + 0.7 * iris.radius * np.cos(angle)), round(iris.y + 0.7 * iris.radius * np.sin(angle))
    cv2.circle(spot, centre, round(iris.radius / 4), 255, -1)
    return cv2.add(image, cv2.GaussianBlur(spot, (0, 0), 2.0))


DEGRADATIONS = (blur, noise, jpeg, half_resolution, tilt, glare)
