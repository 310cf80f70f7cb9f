from .samples import extract_samples as extract_samples
