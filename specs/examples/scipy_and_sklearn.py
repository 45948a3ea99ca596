"""Runs SciPy and scikit-learn on the GPU, and checks each result against the same call on NumPy.

It needs SciPy 1.18 and scikit-learn 1.9, or later ones.
"""

import os
from typing import Any

# SciPy reads this when it is first imported.
os.environ["SCIPY_ARRAY_API"] = "1"

import millrace.array_api as xp
import numpy as np
import sklearn
from scipy import fft, integrate, stats
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def analyze(times: Any, signal: Any, points: Any, labels: Any) -> dict[str, Any]:
    """Nothing here names Millrace. Each library works where its arguments are."""
    spectrum = abs(fft.rfft(signal, norm="forward"))
    train, test, known, unknown = train_test_split(points, labels, random_state=0)
    model = make_pipeline(StandardScaler(), GaussianNB()).fit(train, known)
    return {
        "kurtosis of the signal": stats.kurtosis(signal),
        "its strongest frequency": spectrum.argmax(),
        "its energy": integrate.simpson(signal**2, x=times),
        "skew of each feature": stats.skew(points, axis=0),
        "classes of the first point": model.predict_proba(test)[0],
        "accuracy": accuracy_score(unknown, model.predict(test)),
    }


random = np.random.default_rng(0)
times = np.linspace(0, 1, 4096, endpoint=False, dtype=np.float32)
signal = 3 * np.sin(2 * np.pi * 50 * times) + random.standard_normal(4096, np.float32)
labels = random.integers(3, size=3000, dtype=np.int32)
centers = np.array([[0, 0], [3, 0], [0, 3]], np.float32)
points = centers[labels] + random.standard_normal((3000, 2), np.float32)

data = times, signal, points, labels
on_host = analyze(*data)
with sklearn.config_context(array_api_dispatch=True):
    on_device = analyze(*map(xp.asarray, data))

np.set_printoptions(precision=3, suppress=True)
for name, result in on_device.items():
    np.testing.assert_allclose(np.asarray(result), on_host[name], rtol=1e-3, err_msg=name)
    print(f"{name}: {result!r}")
