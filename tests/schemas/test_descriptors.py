import numpy as np

from schemas.descriptors import decode_descriptors, encode_descriptor


def test_a_column_comes_back_with_nan_for_its_nulls():
    first, second = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 128)).astype(np.float32)
    decoded = decode_descriptors([encode_descriptor(first), None, encode_descriptor(second)])
    assert np.linalg.norm(decoded[[0, 2]] - [first, second], axis=1).max() < 0.02
    assert np.isnan(decoded[1]).all()
    assert decode_descriptors([]).shape == (0, 128)
