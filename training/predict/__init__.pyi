from .command import main as main
from .prediction import Prediction as Prediction
from .predictor import Predictor as Predictor
