//! Small programs that lit tests call: not, count, split-file, cat and diff.
