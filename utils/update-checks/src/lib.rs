//! Regenerates the assertions of lit tests.
