import pandas as pd
from pyspark import SparkFiles


def in_euros(amounts: pd.Series, currencies: pd.Series) -> pd.Series:
    rates = pd.read_csv(SparkFiles.get("rates.csv"), index_col="currency")["euros"]
    return amounts * currencies.map(rates)
