"""Arrays of pixels as Qt's images."""

import cv2
import numpy as np
from PySide6.QtGui import QImage

from dermotrace.core.picture import Pixels


def qimage(pixels: Pixels) -> QImage:
    height, width = pixels.shape[:2]
    image = QImage(width, height, QImage.Format.Format_RGB32)
    target = np.frombuffer(image.bits(), np.uint8).reshape(height, width, 4)
    cv2.cvtColor(pixels, cv2.COLOR_RGB2BGRA, dst=target)
    return image
