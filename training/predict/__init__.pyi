from .command import main as main
from .predictor import Predictor as Predictor
from .timeline import Prediction as Prediction
