# /// script
# requires-python = "==3.11.*"
# dependencies = ["pandas==2.2.3", "numpy==2.0.2"]
# ///
"""A feature pipeline as it might be attached to an issue. One table's key becomes text, and a later merge fails."""

import io
import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("features")
PLANS = ["free", "basic", "pro"]
REGIONS = ["north", "south", "east", "west"]


@dataclass
class Settings:
    customers: int = 400
    events: int = 5000
    window_days: int = 30
    test_share: float = 0.2
    seed: int = 7


def make_customers(settings, rng):
    customers = pd.DataFrame({"customer": np.arange(settings.customers)})
    customers["plan"] = rng.choice(PLANS, settings.customers)
    customers["region"] = rng.choice(REGIONS, settings.customers)
    customers["age"] = rng.integers(18, 80, settings.customers)
    customers.loc[customers.sample(frac=0.05, random_state=1).index, "age"] = np.nan
    return customers


def make_events(settings, rng):
    events = pd.DataFrame({"customer": rng.integers(0, settings.customers, settings.events)})
    events["day"] = rng.integers(0, 90, settings.events)
    events["minutes"] = rng.gamma(2.0, 10.0, settings.events)
    events["paid"] = rng.random(settings.events) < 0.1
    return events.sort_values("day")


def read_tickets():
    text = "customer,tickets\n1,3\n2,1\n17,4\n"
    tickets = pd.read_csv(io.StringIO(text), dtype={"customer": str})
    tickets["angry"] = tickets["tickets"] > 2
    return tickets


def clean(customers):
    customers = customers.drop_duplicates("customer").copy()
    customers["age"] = customers["age"].fillna(customers["age"].median())
    customers["age_band"] = pd.cut(customers["age"], [0, 30, 50, 100], labels=False)
    return customers


def usage(events, days):
    recent = events[events["day"] >= events["day"].max() - days]
    grouped = recent.groupby("customer")
    features = grouped["minutes"].agg(["sum", "mean", "count"])
    features["payments"] = grouped["paid"].sum()
    return features.reset_index()


def standardise(table, columns):
    for column in columns:
        spread = table[column].std()
        if spread == 0:
            log.warning("%s is constant", column)
            continue
        table[column] = (table[column] - table[column].mean()) / spread
    return table


def split(table, share, rng):
    held_out = rng.random(len(table)) < share
    return table[~held_out], table[held_out]


def fit(features, labels, steps=50):
    weights = np.zeros(features.shape[1])
    for _ in range(steps):
        predicted = 1 / (1 + np.exp(-features @ weights))
        weights -= 0.1 * features.T @ (predicted - labels) / len(labels)
    return weights


def main():
    settings = Settings()
    rng = np.random.default_rng(settings.seed)
    customers = clean(make_customers(settings, rng))
    events = make_events(settings, rng)
    log.info("%d customers, %d events", len(customers), len(events))
    table = customers.merge(usage(events, settings.window_days), on="customer", how="left")
    table = table.fillna(0)
    table["churned"] = table["count"] < 2
    table = pd.get_dummies(table, columns=["plan", "region"], dtype=float)
    table = standardise(table, ["age", "sum", "mean"])
    log.info("churn rate %.2f", table["churned"].mean())
    table = table.merge(read_tickets(), on="customer", how="left")
    train, test = split(table, settings.test_share, rng)
    columns = ["age", "sum", "mean", "payments"]
    weights = fit(train[columns].to_numpy(float), train["churned"].to_numpy(float))
    accuracy = ((test[columns].to_numpy(float) @ weights > 0) == test["churned"]).mean()
    log.info("accuracy %.2f", accuracy)


if __name__ == "__main__":
    main()
