# /// script
# requires-python = "==3.11.*"
# dependencies = ["xgboost-cpu==2.1.3", "scikit-learn==1.6.0"]
#
# [tool.reproof]
# issue = "https://github.com/dmlc/xgboost/issues/11093"
# package = "xgboost-cpu"  # XGBoost's own build without CUDA, a fraction of the size
#
# [[tool.reproof.signature]]
# raises = "AttributeError"
# match = "'super' object has no attribute '__sklearn_tags__'"
# where = 'sklearn/base\.py:__sklearn_tags__'
# ///
"""With scikit-learn 1.6, an XGBClassifier fits alone, and cannot be tuned by a grid search.

Symptom: `GridSearchCV.fit` raises `'super' object has no attribute '__sklearn_tags__'`.
Cause: scikit-learn 1.6 asks estimators for their tags, and its ClassifierMixin passes the question to the next base
class. XGBClassifier lists the mixin after BaseEstimator, so the next is `object`.
Fix: XGBoost 2.1.4. Workaround: `scikit-learn<1.6`.
"""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

FEATURES = np.tile([[0.0], [1.0]], (20, 1))
LABELS = np.tile([0, 1], 20)


def best_score(classifier):
    search = GridSearchCV(classifier, {"max_depth": [1, 2]}, cv=2)
    search.fit(FEATURES, LABELS)
    return search.best_score_


def test_xgboost_alone():
    classifier = XGBClassifier(n_estimators=2).fit(FEATURES, LABELS)
    assert classifier.predict(FEATURES).tolist() == LABELS.tolist()


def test_a_search_over_another_classifier():
    assert best_score(DecisionTreeClassifier()) == 1


@pytest.mark.bug
def test_a_search_over_xgboost():
    assert best_score(XGBClassifier(n_estimators=2)) == 1
