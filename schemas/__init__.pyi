from .dataset import Dataset as Dataset
from .dataset import open_dataset as open_dataset
from .errors import DamagedDataError as DamagedDataError
from .errors import InputError as InputError
from .sample import Sample as Sample
from .settings import Settings as Settings
