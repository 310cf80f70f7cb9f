"""The detector and the landmarker that the settings ask for."""

import functools

from pipelines.faces import landmarks
from pipelines.faces.cache import network
from pipelines.faces.face import Detector
from pipelines.faces.landmarks import Landmarker
from pipelines.faces.mtcnn import Mtcnn
from pipelines.faces.skin import SkinDetector
from schemas.settings import Settings


def detector(settings: Settings) -> Detector:
    return _detector(settings.detector, settings.engine)


def landmarker(settings: Settings) -> Landmarker:
    return _landmarker(settings.predictor, settings.engine)


def warm_up() -> None:
    """Load what every extraction needs. That leaves out the landmark model, which the settings choose."""
    landmarks.load_kernel()
    network("onet")


@functools.cache
def _detector(name: str, engine: str) -> Detector:
    if name == "skin":
        return SkinDetector()
    if engine == "fast":
        return Mtcnn()
    from pipelines.faces.reference import FacenetDetector

    return FacenetDetector()


@functools.cache
def _landmarker(predictor: str | None, engine: str) -> Landmarker:
    if engine == "fast":
        return landmarks.landmarker(predictor)
    from pipelines.faces.reference import DlibLandmarker

    return DlibLandmarker(predictor)
