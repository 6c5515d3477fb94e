"""A file or a data frame becomes a `Table` of named columns."""
