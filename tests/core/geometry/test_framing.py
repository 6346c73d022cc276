import numpy as np

from dermotrace.core.geometry.framing import Frame


def test_a_frame_is_centred_on_the_lesion_but_stays_inside_the_picture():
    mask = np.zeros((300, 400), bool)
    assert Frame.around_mask(mask, 2).slices(mask.shape) == (slice(0, 300), slice(0, 400))
    mask[135:165, 160:240] = True
    assert Frame.around_mask(mask, 2).slices(mask.shape) == (slice(90, 210), slice(120, 280))
    corner = Frame.around((390, 0, 400, 10), (400, 300), 2, closest=0.25)
    assert corner.slices((600, 800, 3)) == (slice(0, 150), slice(600, 800))
