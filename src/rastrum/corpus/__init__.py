"""From symbolic scores to Parquet shards of labelled systems."""
